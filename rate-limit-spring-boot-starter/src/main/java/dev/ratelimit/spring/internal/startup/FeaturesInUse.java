package dev.ratelimit.spring.internal.startup;

import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.method.HandlerMethods;
import dev.ratelimit.spring.internal.method.MethodRules;
import dev.ratelimit.spring.internal.method.RateLimitAdvisor;
import dev.ratelimit.spring.internal.rule.CallKind;
import dev.ratelimit.spring.internal.rule.RuleFactory;
import dev.ratelimit.spring.internal.settings.ConfigurationRefresher;
import dev.ratelimit.spring.internal.settings.LiveConfiguration;
import dev.ratelimit.spring.internal.settings.Settings;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.RootBeanDefinition;

/**
 * Tells which hooks an application needs, so that it gets no others. A hook also counts as needed if that could change later.
 *
 * <p>Before all singletons exist, the answers cover only the annotations on the declared types of beans, which include all
 * controllers. So a hook that serves other methods asks from a {@link SmartInitializingSingleton}.
 */
public final class FeaturesInUse {

    private final LiveConfiguration configuration;
    private final Refreshable<RuleFactory> rules;
    private final RateLimitAdvisor advisor;
    private final MethodRules methods;
    private final ConfigurableListableBeanFactory beans;

    public FeaturesInUse(
            LiveConfiguration configuration,
            Refreshable<RuleFactory> rules,
            RateLimitAdvisor advisor,
            MethodRules methods,
            ConfigurableListableBeanFactory beans) {
        this.configuration = configuration;
        this.rules = rules;
        this.advisor = advisor;
        this.methods = methods;
        this.beans = beans;
    }

    /** Whether there is any policy, annotation or load shedder. */
    public boolean anyLimit() {
        return needs(() -> !configuration.settings().policies.isEmpty()
                || !configuration.settings().shedding.isEmpty()
                || !methods.methodsByPolicy().isEmpty());
    }

    /** Whether a policy selects this kind of call. */
    public boolean policiesOf(Class<? extends CallKind> kind) {
        Settings settings = configuration.settings();
        return settings.uses(kind) || (settings.properties.enabled() && canRefresh());
    }

    /** Whether there is any load shedder. */
    public boolean loadShedding() {
        Settings settings = configuration.settings();
        return settings.properties.enabled() && (!settings.shedding.isEmpty() || canRefresh());
    }

    /** Whether a handler of this kind of call has an annotation. */
    public boolean handlersOf(Class<? extends HandlerMethods> kind) {
        return needs(() -> methods.anyHandlerOf(kind));
    }

    /** Whether any method has an annotation. A handler of any kind may call it. */
    public boolean anyMethod() {
        return needs(() -> !methods.methodsByPolicy().isEmpty());
    }

    /** Whether a limited method that is no request handler needs to know its caller. */
    public boolean callersOfMethods() {
        return needs(methods::anyServiceReadsCaller);
    }

    /** Whether any call holds a slot or settles its cost. */
    public boolean endsOfCalls() {
        return needs(() -> rules.current().anyNeedsCompletion());
    }

    private boolean needs(BooleanSupplier now) {
        advisor.createRules();
        return configuration.settings().properties.enabled()
                && (now.getAsBoolean() || canRefresh() || anyBeanHidesItsClass());
    }

    private boolean canRefresh() {
        return beans.getBeanNamesForType(ConfigurationRefresher.class, true, false).length > 0;
    }

    /** An application's bean that is declared by an interface and made on demand could turn out to have annotations. */
    private boolean anyBeanHidesItsClass() {
        return Stream.of(beans.getBeanDefinitionNames()).anyMatch(name -> {
            Method factory = beans.getMergedBeanDefinition(name) instanceof RootBeanDefinition definition
                            && (definition.isLazyInit() || !definition.isSingleton())
                    ? definition.getResolvedFactoryMethod()
                    : null;
            return factory != null
                    && Modifier.isAbstract(factory.getReturnType().getModifiers())
                    && !factory.getDeclaringClass().getName().startsWith("org.spring")
                    && !name.startsWith("dev.ratelimit.");
        });
    }
}
