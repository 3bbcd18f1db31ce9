# Kafka, two workers, the dashboard and a simulated shop, for trying Aislewise on one machine.
# `docker compose up --build`, then `docker compose logs serve` gives the dashboard's address.
name: aislewise

x-aislewise: &aislewise
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    AISLEWISE_BROKER: kafka:19092
  depends_on:
    kafka:
      condition: service_healthy

x-ready: &ready
  interval: 5s
  timeout: 5s
  retries: 6
  start_period: 2m

x-worker: &worker
  <<: *aislewise
  command: [worker, --state, /var/lib/aislewise/state, --port, "6066"]
  stop_grace_period: 30s
  healthcheck:
    <<: *ready
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:6066/ready')"]

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A consumer that came before the workers would create an output topic uncompacted.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      <<: *ready
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s

  worker-1:
    <<: *worker
    volumes: ["worker-1:/var/lib/aislewise"]

  worker-2:
    <<: *worker
    volumes: ["worker-2:/var/lib/aislewise"]

  serve:
    <<: *aislewise
    # Inside its container the server is off loopback, so it needs a token: yours, or a new one.
    entrypoint: [sh, -c]
    command:
      - |
        if [ -z "$$AISLEWISE_SERVE_CHANGE_TOKEN" ]; then
          export AISLEWISE_SERVE_CHANGE_TOKEN="$$(python -c 'import secrets; print(secrets.token_hex(16))')"
          echo "Open http://127.0.0.1:8080/#token=$$AISLEWISE_SERVE_CHANGE_TOKEN"
        fi
        exec aislewise serve --host 0.0.0.0 --port 8080
    environment:
      AISLEWISE_BROKER: kafka:19092
      AISLEWISE_SERVE_CHANGE_TOKEN: ${AISLEWISE_SERVE_CHANGE_TOKEN:-}
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *ready
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8080/ready')"]

  shop:
    <<: *aislewise
    command: [demo, --broker, "kafka:19092"]

volumes:
  kafka:
  worker-1:
  worker-2:
