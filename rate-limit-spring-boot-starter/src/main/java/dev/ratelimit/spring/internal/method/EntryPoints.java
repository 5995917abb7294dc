package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.util.ClassUtils;

/** Recognises the methods that Spring calls outside any request. Annotations go by name, as their libraries are optional. */
final class EntryPoints {

    private static final String KAFKA_LISTENER = "org.springframework.kafka.annotation.KafkaListener";
    private static final String KAFKA_HANDLER = "org.springframework.kafka.annotation.KafkaHandler";
    private static final List<String> LISTENERS = List.of(
            KAFKA_LISTENER,
            KAFKA_HANDLER,
            "org.springframework.amqp.rabbit.annotation.RabbitListener",
            "org.springframework.amqp.rabbit.annotation.RabbitHandler",
            "org.springframework.jms.annotation.JmsListener",
            "org.springframework.pulsar.annotation.PulsarListener",
            "io.awspring.cloud.sqs.annotation.SqsListener",
            "io.awspring.cloud.sqs.annotation.SqsHandler");

    private EntryPoints() {}

    static boolean isListener(Method method) {
        return LISTENERS.stream().anyMatch(annotationsOf(method)::isPresent);
    }

    /** Stops the start if the method can never have a caller. */
    static void requireCaller(Method method, String location) {
        Stream.concat(Stream.of(Scheduled.class.getName()), LISTENERS.stream())
                .filter(annotationsOf(method)::isPresent)
                .findFirst()
                .ifPresent(annotation -> {
                    throw new InvalidRateLimitConfigurationException(
                            location,
                            "its key needs the caller, but a @" + ClassUtils.getShortName(annotation)
                                    + " method has no caller",
                            "State key = \"global\", or an expression over the method's arguments");
                });
    }

    /** A Kafka listener's own error handler runs before the container's, and would consume a record that is handed back. */
    static void rejectKafkaErrorHandler(Method method, Class<?> type, String location) {
        AnnotatedElement listener = annotationsOf(method).isPresent(KAFKA_HANDLER) ? type : method;
        if (annotationsOf(listener).stream(KAFKA_LISTENER)
                .anyMatch(kafka -> kafka.hasNonDefaultValue("errorHandler"))) {
            throw new InvalidRateLimitConfigurationException(
                    location,
                    "the listener's errorHandler would discard the records that are waiting for the limit",
                    "Handle failures in the method, or in the container's CommonErrorHandler");
        }
    }

    private static MergedAnnotations annotationsOf(AnnotatedElement element) {
        return MergedAnnotations.from(element, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY);
    }
}
