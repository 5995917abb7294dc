package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.internal.kafka.KafkaRedelivery;
import dev.ratelimit.spring.internal.method.MethodRules;
import java.util.List;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.kafka.config.KafkaListenerEndpointRegistry;

/** Lets limited Kafka listeners wait without a rebalance. The containers are left alone if no listener is limited. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(KafkaListenerEndpointRegistry.class)
final class KafkaConfiguration {

    @Bean("dev.ratelimit.kafkaRedelivery")
    KafkaRedelivery kafkaRedelivery(MethodRules methodRules, ObjectProvider<KafkaListenerEndpointRegistry> registries) {
        return new KafkaRedelivery(
                () -> methodRules.limitsAnyListener() ? registries.stream().toList() : List.of());
    }
}
