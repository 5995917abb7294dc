package dev.ratelimit.spring.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;

/** A real Kafka broker in this process, on loopback. */
public final class KafkaBroker implements AutoCloseable {

    private final String address = "127.0.0.1:" + RedisServer.freePort();
    private final KafkaRaftServer server;

    public KafkaBroker(Path directory) throws IOException {
        String text = """
                process.roles=broker,controller
                node.id=1
                listeners=PLAINTEXT://%1$s,CONTROLLER://%2$s
                controller.listener.names=CONTROLLER
                controller.quorum.voters=1@%2$s
                log.dirs=%3$s
                offsets.topic.replication.factor=1
                offsets.topic.num.partitions=1
                group.initial.rebalance.delay.ms=0
                log.cleaner.dedupe.buffer.size=2097152
                """.formatted(address, "127.0.0.1:" + RedisServer.freePort(), directory.resolve("data"));
        Path file = Files.writeString(directory.resolve("server.properties"), text);
        String[] format = {"format", "--cluster-id=" + Uuid.randomUuid(), "--config=" + file};
        assertThat(StorageTool.execute(format, new PrintStream(OutputStream.nullOutputStream())))
                .isZero();

        Properties properties = new Properties();
        properties.load(new StringReader(text));
        server = new KafkaRaftServer(KafkaConfig.fromProps(properties), Time.SYSTEM);
        server.startup();
    }

    public String address() {
        return address;
    }

    @Override
    public void close() {
        server.shutdown();
        server.awaitShutdown();
    }
}
