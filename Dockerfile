FROM python:3.12-slim AS build
RUN python -m venv /opt/aislewise
COPY . /source
RUN /opt/aislewise/bin/pip install --no-cache-dir /source

FROM python:3.12-slim
COPY --from=build /opt/aislewise /opt/aislewise
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 10001 aislewise && install -d -o aislewise /var/lib/aislewise
ENV PATH=/opt/aislewise/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /var/lib/aislewise
# Compiles the table of first names now, or every new container would.
RUN python -c "from aislewise.models.names.table import load_names; load_names(()).odds('Ada')"
ENTRYPOINT ["aislewise"]
CMD ["--help"]
