package dev.ratelimit.spring.internal.kafka;

import dev.ratelimit.spring.internal.method.ListenerEnforcer;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.context.ApplicationListener;
import org.springframework.context.SmartLifecycle;
import org.springframework.kafka.config.KafkaListenerEndpointRegistry;
import org.springframework.kafka.event.ConsumerStartingEvent;
import org.springframework.kafka.event.ConsumerStoppedEvent;
import org.springframework.kafka.event.KafkaEvent;
import org.springframework.kafka.listener.AbstractMessageListenerContainer;
import org.springframework.kafka.listener.CommonErrorHandler;
import org.springframework.kafka.listener.DefaultErrorHandler;

/**
 * Keeps a Kafka consumer polling while its listener waits for a limit.
 *
 * <p>A consumer that does not poll within {@code max.poll.interval.ms} loses its partitions. So after each second of
 * waiting, the listener throws its refusal, and advice on the container's error handler reports the record as not yet
 * handled. The container then keeps that record and those behind it uncommitted, polls while paused, and delivers them
 * again. The application's own error handler never sees the refusal.
 */
public final class KafkaRedelivery
        implements ListenerEnforcer.Redelivery, ApplicationListener<KafkaEvent>, SmartLifecycle {

    private static final Duration MAX_WAIT_BETWEEN_POLLS = Duration.ofSeconds(1);

    /** Set on the threads of the containers whose error handler has the advice. */
    private static final ThreadLocal<ConsumerState> STATE = new ThreadLocal<>();

    private static final MethodInterceptor ADVICE = KafkaRedelivery::answerForErrorHandler;

    private final Supplier<List<KafkaListenerEndpointRegistry>> registries;
    private volatile boolean running;

    public KafkaRedelivery(Supplier<List<KafkaListenerEndpointRegistry>> registries) {
        this.registries = registries;
    }

    @Override
    public boolean takeBackInsteadOf(Duration sleep) {
        ConsumerState state = STATE.get();
        if (state == null) {
            return false;
        }
        state.waited = state.waited.plus(sleep);
        state.takingBack = state.waited.compareTo(MAX_WAIT_BETWEEN_POLLS) > 0;
        if (state.takingBack) {
            state.waited = Duration.ZERO;
        }
        return state.takingBack;
    }

    private static @Nullable Object answerForErrorHandler(MethodInvocation call) throws Throwable {
        ConsumerState state = STATE.get();
        if (state == null || !state.takingBack) {
            return call.proceed();
        }
        return switch (call.getMethod().getName()) {
            case "seeksAfterHandling" -> false;
            case "handleOne" -> {
                state.takingBack = false;
                yield false;
            }
            case "handleBatchAndReturnRemaining" -> {
                state.takingBack = false;
                yield call.getArguments()[1];
            }
            default -> call.proceed();
        };
    }

    /** Both events are published on the consumer's own thread. */
    @Override
    public void onApplicationEvent(KafkaEvent event) {
        if (event instanceof ConsumerStartingEvent
                && event.getSource() instanceof AbstractMessageListenerContainer<?, ?> container
                && hasAdvice(container.getCommonErrorHandler())) {
            STATE.set(new ConsumerState());
        } else if (event instanceof ConsumerStoppedEvent) {
            STATE.remove();
        }
    }

    /** Runs after the containers have been created, and before they start. */
    @Override
    public void start() {
        running = true;
        registries.get().stream()
                .flatMap(registry -> registry.getListenerContainers().stream())
                .forEach(each -> {
                    if (each instanceof AbstractMessageListenerContainer<?, ?> container
                            && !isTransactional(container)
                            && !hasAdvice(container.getCommonErrorHandler())) {
                        ProxyFactory proxy = new ProxyFactory(Objects.requireNonNullElseGet(
                                container.getCommonErrorHandler(), DefaultErrorHandler::new));
                        proxy.addAdvice(ADVICE);
                        container.setCommonErrorHandler((CommonErrorHandler) proxy.getProxy());
                    }
                });
    }

    /** Such a container handles a failure by rolling back, which cannot keep the records for later. */
    @SuppressWarnings({"deprecation", "removal"})
    private static boolean isTransactional(AbstractMessageListenerContainer<?, ?> container) {
        return container.getContainerProperties().getKafkaAwareTransactionManager() != null
                || container.getContainerProperties().getTransactionManager() != null;
    }

    private static boolean hasAdvice(@Nullable CommonErrorHandler handler) {
        return handler instanceof Advised proxy && proxy.indexOf(ADVICE) >= 0;
    }

    @Override
    public void stop() {
        running = false;
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public int getPhase() {
        return 0;
    }

    private static final class ConsumerState {
        Duration waited = Duration.ZERO;
        boolean takingBack;
    }
}
