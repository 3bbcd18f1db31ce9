"""Models reach a running worker from its file and from the topic."""

from aislewise.models.model import Inferred, ShopModel, encode_models, save_models
from aislewise.streams.kafka.published_models import publish_model
from tests.cluster import Cluster, wait_until


def tagging_the_hat(tag):
    return {"default": ShopModel(inferred={"hat": Inferred(tag, 10, 10)})}


def test_the_newest_sound_model_is_used_without_a_restart(kafka_broker, tmp_path):
    path = tmp_path / "model.json"
    save_models(tagging_the_hat("male"), path)
    with Cluster(kafka_broker.address, tmp_path, workers=1, options=["--model", path]) as cluster:
        [worker] = cluster.workers

        def hat_after(loaded, refused):
            wait_until(
                lambda: (
                    worker.metric("aislewise_models_loaded_total") == loaded
                    and worker.metric("aislewise_models_refused_total") == refused
                ),
                "the model",
            )
            cluster.send([{"type": "item", "item_id": "hat"}])
            cluster.wait_idle()
            return [tag["tag"] for tag in cluster.current("item-tags").values()]

        def publish(data):
            cluster.call(publish_model(cluster.broker, cluster.settings, "default", data))

        assert hat_after(loaded=1, refused=0) == ["male"]
        save_models(tagging_the_hat("female"), path)
        assert hat_after(loaded=2, refused=0) == ["female"]
        path.write_bytes(encode_models(tagging_the_hat("male"))[:-9])
        assert hat_after(loaded=2, refused=1) == ["female"]
        publish(encode_models(tagging_the_hat("male")))
        assert hat_after(loaded=3, refused=1) == ["male"]
        publish(b"not a model")
        assert hat_after(loaded=3, refused=2) == ["male"]

        # At a start, a file that is newer than the published model wins.
        worker.stop()
        publish(encode_models(tagging_the_hat("male")))
        save_models(tagging_the_hat("female"), path)
        worker.start()
        assert hat_after(loaded=1, refused=1) == ["female"]

        worker.stop()
        path.write_text("damaged")
        worker.start()
        assert worker.wait() == 1
        assert f"aislewise: The model in {path} is damaged" in worker.log
