import com.google.protobuf.CodedInputStream;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Properties;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.ForeachAction;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers;

/**
 * A windowed inner join of two topics of tf.Examples, exactly once.
 *
 * <p>Arguments: BROKERS STATE_DIR rocksdb|memory LEADER_TOPIC FOLLOWER_TOPIC. Each line of standard input, "NAME
 * RECORDS", runs a new application in this same JVM, which writes to the topic NAME. It prints "started" at its first
 * record, "joined" once it has taken that many, and "closed" once it has committed them.
 */
public final class StreamsJoin {
  /** Both records of a pair have one time, so the window can be empty. The grace covers the input's disorder. */
  private static final JoinWindows WINDOW = JoinWindows.ofTimeDifferenceAndGrace(Duration.ZERO, Duration.ofMillis(500));

  public static void main(String[] args) throws Exception {
    BufferedReader orders = new BufferedReader(new InputStreamReader(System.in));
    for (String order; (order = orders.readLine()) != null; ) {
      String[] words = order.split(" ");
      run(settings(words[0], args[0], args[1], args[2]), args[3], args[4], words[0], Long.parseLong(words[1]));
    }
  }

  private static void run(Properties settings, String leader, String follower, String output, long records)
      throws InterruptedException {
    LongAdder taken = new LongAdder();
    ForeachAction<byte[], byte[]> count = (id, record) -> taken.increment();
    Consumed<byte[], byte[]> byEventTime = Consumed.with((record, previous) -> eventTime((byte[]) record.value()));

    StreamsBuilder builder = new StreamsBuilder();
    KStream<byte[], byte[]> leaders = builder.stream(leader, byEventTime).peek(count);
    KStream<byte[], byte[]> followers = builder.stream(follower, byEventTime).peek(count);
    leaders.join(followers, StreamsJoin::concatenate, WINDOW).to(output);

    try (KafkaStreams streams = new KafkaStreams(builder.build(), settings)) {
      streams.start();
      await(streams, taken, 1);
      System.out.println("started");
      await(streams, taken, records);
      System.out.println("joined");
    }
    System.out.println("closed");
  }

  private static void await(KafkaStreams streams, LongAdder taken, long records) throws InterruptedException {
    while (taken.sum() < records) {
      if (streams.state().hasStartedOrFinishedShuttingDown()) System.exit(1);
      Thread.sleep(10);
    }
  }

  private static Properties settings(String name, String brokers, String stateDirectory, String stores) {
    Properties settings = new Properties();
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, name);
    settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, brokers);
    settings.put(StreamsConfig.STATE_DIR_CONFIG, stateDirectory);
    settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
    settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.ByteArraySerde.class);
    settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.ByteArraySerde.class);
    settings.put(
        StreamsConfig.DSL_STORE_SUPPLIERS_CLASS_CONFIG,
        stores.equals("memory")
            ? BuiltInDslStoreSuppliers.InMemoryDslStoreSuppliers.class
            : BuiltInDslStoreSuppliers.RocksDBDslStoreSuppliers.class);

    // For throughput: a thread for each core, few commits, large fetches and large batches.
    settings.put(StreamsConfig.NUM_STREAM_THREADS_CONFIG, Math.min(4, Runtime.getRuntime().availableProcessors()));
    settings.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, 10_000);
    settings.put(StreamsConfig.BUFFERED_RECORDS_PER_PARTITION_CONFIG, 10_000);
    settings.put(StreamsConfig.consumerPrefix(ConsumerConfig.MAX_POLL_RECORDS_CONFIG), 5_000);
    settings.put(StreamsConfig.consumerPrefix(ConsumerConfig.RECEIVE_BUFFER_CONFIG), 1 << 20);
    // While one input is paused, a fetch of the drained other must not hold the connection for long.
    settings.put(StreamsConfig.consumerPrefix(ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG), 20);
    settings.put(StreamsConfig.producerPrefix(ProducerConfig.TRANSACTION_TIMEOUT_CONFIG), 60_000);
    settings.put(StreamsConfig.producerPrefix(ProducerConfig.BATCH_SIZE_CONFIG), 256 << 10);
    settings.put(StreamsConfig.producerPrefix(ProducerConfig.LINGER_MS_CONFIG), 100);
    settings.put(StreamsConfig.producerPrefix(ProducerConfig.SEND_BUFFER_CONFIG), 1 << 20);
    return settings;
  }

  private static byte[] concatenate(byte[] leader, byte[] follower) {
    byte[] pair = Arrays.copyOf(leader, leader.length + follower.length);
    System.arraycopy(follower, 0, pair, leader.length, follower.length);
    return pair;
  }

  /** Walks to the feature event_time without decoding the others. */
  private static long eventTime(byte[] example) {
    try {
      CodedInputStream in = CodedInputStream.newInstance(example);
      enter(in);
      while (true) {
        enter(in);
        in.readTag();
        boolean isTime = in.readString().equals("event_time");
        int featureBytes = enter(in);
        if (isTime) break;
        in.skipRawBytes(featureBytes);
      }
      enter(in);
      enter(in);
      return in.readInt64();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  /** Steps into a length-delimited field, and returns its length. */
  private static int enter(CodedInputStream in) throws IOException {
    in.readTag();
    return in.readRawVarint32();
  }
}
