import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.ObjectWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;
import org.rocksdb.Options;

/** The benchmark's job on Kafka Streams. Arguments: broker, prefix, state folder, commit ms. */
public class Tags {
  @JsonIgnoreProperties(ignoreUnknown = true)
  public static class Event {
    public String type, client_id, item_id, gender;
  }

  public record Balance(String client_id, int male_users, int female_users) {}

  public record Tag(
      String client_id, String item_id, String tag, double score,
      int male_buyers, int female_buyers, int male_viewers, int female_viewers) {}

  static final ObjectMapper JSON = new ObjectMapper();
  static final byte[] MALE = {0}, FEMALE = {1}, SEEN = {1};
  // One thread sees every user, so the balance needs no global table.
  static final Map<String, int[]> USERS = new HashMap<>();

  static final Serde<int[]> COUNTS =
      Serdes.serdeFrom(
          (topic, counts) -> {
            var buffer = ByteBuffer.allocate(16);
            buffer.asIntBuffer().put(counts);
            return buffer.array();
          },
          (topic, bytes) -> {
            if (bytes == null) return null;
            var counts = new int[4];
            ByteBuffer.wrap(bytes).asIntBuffer().get(counts);
            return counts;
          });

  static <T> Serde<T> json(Class<T> type) {
    ObjectReader reader = JSON.readerFor(type);
    ObjectWriter writer = JSON.writerFor(type);
    return Serdes.serdeFrom(
        (topic, value) -> {
          try {
            return writer.writeValueAsBytes(value);
          } catch (IOException error) {
            throw new UncheckedIOException(error);
          }
        },
        (topic, bytes) -> {
          try {
            return reader.readValue(bytes);
          } catch (IOException error) {
            throw new UncheckedIOException(error);
          }
        });
  }

  static class Remember extends ContextualProcessor<String, Event, String, Balance> {
    @Override
    public void process(Record<String, Event> record) {
      Event user = record.value();
      byte[] gender = user.gender.equals("male") ? MALE : FEMALE;
      KeyValueStore<String, byte[]> genders = context().getStateStore("genders");
      genders.put(record.key(), gender);
      int[] users = USERS.computeIfAbsent(user.client_id, client -> new int[2]);
      users[gender[0]]++;
      var balance = new Balance(user.client_id, users[0], users[1]);
      context().forward(record.withKey(user.client_id).withValue(balance));
    }
  }

  /** Passes on a user's first purchase and first view of an item, as the count to raise. */
  static class FirstTime extends ContextualProcessor<String, Event, String, byte[]> {
    KeyValueStore<String, byte[]> genders, seen;

    @Override
    public void init(ProcessorContext<String, byte[]> context) {
      super.init(context);
      genders = context.getStateStore("genders");
      seen = context.getStateStore("seen");
    }

    @Override
    public void process(Record<String, Event> record) {
      Event event = record.value();
      byte[] gender = genders.get(record.key());
      if (gender == null) return;
      int count = gender[0] + (event.type.equals("view") ? 2 : 0);
      if (seen.putIfAbsent(record.key() + "/" + event.item_id + "/" + count, SEEN) != null) return;
      var item = event.client_id + "/" + event.item_id;
      context().forward(record.withKey(item).withValue(new byte[] {(byte) count}));
    }
  }

  static Tag score(String key, int[] counts) {
    int slash = key.indexOf('/');
    String client = key.substring(0, slash);
    int[] users = USERS.get(client);
    double men = counts[0] * (users[0] > 0 && users[1] > 0 ? (double) users[1] / users[0] : 1);
    double score = (men - counts[1]) / (men + counts[1] + 10);
    String tag = score > 0.6 ? "male" : score < -0.6 ? "female" : "neutral";
    return new Tag(
        client, key.substring(slash + 1), tag, score, counts[0], counts[1], counts[2], counts[3]);
  }

  /** Most look-ups in "seen" find nothing, which a filter on the memtable answers at once. */
  public static class Rocks implements RocksDBConfigSetter {
    @Override
    public void setConfig(String store, Options options, Map<String, Object> config) {
      options.setWriteBufferSize(32L << 20);
      options.setMemtablePrefixBloomSizeRatio(0.02);
      options.setMemtableWholeKeyFiltering(true);
    }

    @Override
    public void close(String store, Options options) {}
  }

  static StoreBuilder<KeyValueStore<String, byte[]>> store(String name) {
    var rocks = Stores.persistentKeyValueStore(name);
    return Stores.keyValueStoreBuilder(rocks, Serdes.String(), Serdes.ByteArray());
  }

  public static void main(String[] arguments) {
    String prefix = arguments[1];
    var builder = new StreamsBuilder();
    builder.addStateStore(store("genders").withCachingEnabled());
    // Each key is written once, so a cache would only add work.
    builder.addStateStore(store("seen"));
    var events = Consumed.with(Serdes.String(), json(Event.class));
    builder.stream(prefix + "users", events)
        .process(Remember::new, "genders")
        .to(prefix + "balance", Produced.with(Serdes.String(), json(Balance.class)));
    builder.stream(List.of(prefix + "purchases", prefix + "browse"), events)
        .process(FirstTime::new, "genders", "seen")
        .groupByKey(Grouped.with(Serdes.String(), Serdes.ByteArray()))
        .aggregate(
            () -> new int[4],
            (item, count, counts) -> {
              counts[count[0]]++;
              return counts;
            },
            Materialized.with(Serdes.String(), COUNTS))
        .toStream()
        .mapValues(Tags::score)
        .to(prefix + "item-tags", Produced.with(Serdes.String(), json(Tag.class)));

    var config = new Properties();
    config.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, arguments[0]);
    config.put(StreamsConfig.APPLICATION_ID_CONFIG, prefix + "tags");
    config.put(StreamsConfig.STATE_DIR_CONFIG, arguments[2]);
    config.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, arguments[3]);
    config.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
    config.put(StreamsConfig.TOPOLOGY_OPTIMIZATION_CONFIG, StreamsConfig.OPTIMIZE);
    // The counts don't depend on order, so no task need wait for its other partitions.
    config.put(StreamsConfig.MAX_TASK_IDLE_MS_CONFIG, StreamsConfig.MAX_TASK_IDLE_MS_DISABLED);
    config.put(StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 128L << 20);
    config.put(StreamsConfig.ROCKSDB_CONFIG_SETTER_CLASS_CONFIG, Rocks.class);
    config.put(StreamsConfig.producerPrefix("compression.type"), "lz4");
    config.put(StreamsConfig.producerPrefix("batch.size"), 200_000);
    config.put(StreamsConfig.producerPrefix("transaction.timeout.ms"), 60_000);
    new KafkaStreams(builder.build(), config).start();
  }
}
