package dev.ratelimit.spring.internal.grpc;

import static dev.ratelimit.spring.support.Shedding.awaitIdle;
import static dev.ratelimit.spring.support.Shedding.entry;
import static dev.ratelimit.spring.support.Shedding.failed;
import static dev.ratelimit.spring.support.Shedding.finished;
import static dev.ratelimit.spring.support.Shedding.shedder;
import static io.grpc.MethodDescriptor.MethodType.UNARY;
import static io.grpc.Status.Code.OK;
import static io.grpc.Status.Code.UNAVAILABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.Keys;
import dev.ratelimit.core.internal.shedding.LoadShedder;
import dev.ratelimit.spring.internal.grpc.Client.Call;
import dev.ratelimit.spring.support.App;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Status;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.stub.StreamObserver;
import io.grpc.testing.protobuf.SimpleResponse;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** One place and one permit to wait. On Tomcat the entry has paths too, and a call must still take only one place. */
class GrpcSheddingTest {

    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    abstract static class Contract {

        final App app;
        final Client client;
        final Echo echo;
        final LoadShedder shedder;
        final BlockingQueue<StreamObserver<SimpleResponse>> running = new LinkedBlockingQueue<>();
        long finishedBefore;

        Contract(String server, String... selection) {
            app = App.with(Echo.class)
                    .grpc(server)
                    .properties(
                            "logging.level.root=off",
                            "rate-limit.max-waiting=1",
                            "spring.grpc.server.health.enabled=true")
                    .properties(entry("one", "max-concurrency=1", "max-wait=30s", "priority=header('x-priority')"))
                    .properties(entry("one", selection))
                    .policy("none", "grpc=*", "limit=0", "period=1m", "when=header('x-case') == 'refused'")
                    .policy(
                            "paced",
                            "grpc=*",
                            "limit=1",
                            "period=100ms",
                            "max-wait=1s",
                            "key=global",
                            "when=header('x-case') == 'delayed'")
                    .start();
            client = new Client(app);
            echo = app.bean(Echo.class);
            echo.script(running::add);
            shedder = shedder(app, "one");
        }

        @BeforeEach
        void count() {
            finishedBefore = finished(shedder);
        }

        @AfterEach
        void noPlaceHasLeaked() {
            awaitIdle(app);
        }

        @AfterAll
        void stop() {
            client.close();
            app.close();
        }

        StreamObserver<SimpleResponse> occupy() throws InterruptedException {
            client.open(UNARY).send("run").finish();
            return running.poll(30, TimeUnit.SECONDS);
        }

        Call queue(MethodType type) {
            Call call = client.open(type).send("hello").finish();
            await().until(() -> shedder.waiting() == 1);
            return call;
        }

        static void end(StreamObserver<SimpleResponse> call) {
            Echo.answer(call, "done");
            call.onCompleted();
        }

        @ParameterizedTest
        @EnumSource(names = "UNKNOWN", mode = EnumSource.Mode.EXCLUDE)
        void aCallWaitsForAPlaceOrIsShedForOneWithAHigherPriority(MethodType type) throws Exception {
            StreamObserver<SimpleResponse> first = occupy();
            Call low = queue(type);
            Call high = client.open(type, "x-priority", "1").send("hello").finish();

            assertThat(low.code()).isEqualTo(UNAVAILABLE);
            assertThat(low.retryDelay()).isBetween(Duration.ofSeconds(1), Duration.ofSeconds(5));
            end(first);

            assertThat(high.code()).isEqualTo(OK);
            assertThat(high.answers).containsExactly("hello");
        }

        @Test
        void theHealthServiceIsNeverShed() throws InterruptedException {
            StreamObserver<SimpleResponse> first = occupy();

            assertThat(HealthGrpc.newBlockingStub(client.channel)
                            .check(HealthCheckRequest.getDefaultInstance())
                            .getStatus())
                    .isEqualTo(HealthCheckResponse.ServingStatus.SERVING);
            end(first);
        }

        @ParameterizedTest
        @EnumSource(names = {"SERVER_STREAMING", "CLIENT_STREAMING", "BIDI_STREAMING"})
        void aSilentStreamGivesItsPlaceUp(MethodType type) {
            Call stream = client.open(type).send("ignore").finish();

            await().until(() -> finished(shedder) == finishedBefore + 1);
            assertThat(stream.status).isNotDone();
            stream.stream.cancel("The test is over", null);
        }

        @ParameterizedTest
        @CsvSource({"hello, 1, 0", "crash, 0, 1", "unavailable, 0, 1"})
        void aCallHasDoneItsWorkUnlessItGetsAServerError(String message, int finished, int failed) {
            long failedBefore = failed(shedder);

            client.call(UNARY, message);

            await().until(() ->
                    finished(shedder) == finishedBefore + finished && failed(shedder) == failedBefore + failed);
        }

        @Test
        void aRefusedOrDelayedCallSaysNothingAboutTheCapacity() {
            app.limiter("paced").tryAcquire(Keys.GLOBAL);

            assertThat(client.call(UNARY, "hello", "x-case", "refused").code())
                    .isEqualTo(Status.Code.RESOURCE_EXHAUSTED);
            assertThat(client.call(UNARY, "hello", "x-case", "delayed").code()).isEqualTo(OK);

            awaitIdle(app);
            assertThat(finished(shedder)).isEqualTo(finishedBefore);
        }
    }

    @Nested
    class OnNetty extends Contract {
        OnNetty() {
            super("netty", "grpc=*");
        }

        @Test
        void cancelledCallsLeaveTheQueueAndTheirPlaces() throws InterruptedException {
            Call first = client.open(UNARY).send("run").finish();
            running.poll(30, TimeUnit.SECONDS);
            int messages = echo.messages();

            queue(UNARY).stream.cancel("Too slow", null);
            await().until(() -> shedder.waiting() == 0);
            first.stream.cancel("Too slow", null);

            awaitIdle(app);
            assertThat(echo.messages()).isEqualTo(messages);
            assertThat(finished(shedder)).isEqualTo(finishedBefore);
        }
    }

    @Nested
    @Tag("full")
    class OnTomcat extends Contract {
        OnTomcat() {
            super("tomcat", "grpc=*", "paths=/**");
        }
    }

    @Nested
    @Tag("full")
    class OnJetty extends Contract {
        OnJetty() {
            super("jetty", "grpc=*");
        }
    }
}
