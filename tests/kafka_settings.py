from aislewise.schemas.settings import Settings
from aislewise.schemas.settings.kafka import KafkaSettings, TopicSettings


def settings_for(prefix, **kafka):
    return Settings(kafka=KafkaSettings(**kafka), topics=TopicSettings(prefix=prefix))
