package dev.ratelimit.spring.aop;

import dev.ratelimit.spring.rule.Gate;
import dev.ratelimit.spring.rule.Visit;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.aopalliance.aop.Advice;
import org.springframework.aop.Pointcut;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.StaticMethodMatcherPointcut;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.Ordered;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;

/** Puts the interceptor on every method that {@code @RateLimited} governs. */
public final class RateLimitAdvisor extends StaticMethodMatcherPointcut implements PointcutAdvisor, Ordered {

    /** After method security, whose advisors end at 600, and before transactions and caching, which come last. */
    private static final int ORDER = 1000;

    private final ConfigurableListableBeanFactory beans;
    private final boolean classProxies;
    private final Supplier<MethodRules> methodRules;
    private final Advice interceptor;
    private final Map<Class<?>, List<Method>> limitedMethods = new ConcurrentHashMap<>();

    /** The collaborators are looked up on first use: an advisor is made too early for them to be post-processed. */
    public RateLimitAdvisor(ConfigurableListableBeanFactory beans, boolean classProxies) {
        this.beans = beans;
        this.classProxies = classProxies;
        methodRules = SingletonSupplier.of(() -> beans.getBean(MethodRules.class));
        interceptor = new RateLimitInterceptor(
                methodRules,
                SingletonSupplier.of(() -> beans.getBean(Gate.class)),
                SingletonSupplier.of(
                        () -> beans.getBeanProvider(Visit.Source.class).getIfAvailable(() -> () -> null)));
        setClassFilter(type -> !limitedMethodsOf(type).isEmpty());
    }

    /** Makes the rules of every bean, lazy ones too, so that a mistake stops the start and not the first call. */
    public void checkAllBeans() {
        // A test's mock is rightly no proxy, and looks like any bean that was registered ready-made.
        boolean hasMocks = Stream.of(beans.getSingletonNames())
                .anyMatch(name -> name.matches("(?i)org\\.springframework\\..*(beanoverride|mockito).*"));
        for (String name : beans.getBeanNamesForType(Object.class, true, false)) {
            Object singleton = beans.getSingleton(name);
            if (singleton != null && AopUtils.isAopProxy(singleton)) {
                Class<?> type = AopUtils.getTargetClass(singleton);
                limitedMethodsOf(type)
                        .forEach(method -> Interception.check(method, type, AopUtils.isCglibProxy(singleton)));
                continue;
            }
            Class<?> type = beans.getType(name, false);
            List<Method> methods = type == null || type.isInterface() ? List.of() : limitedMethodsOf(type);
            if (type != null && !methods.isEmpty() && type.isInstance(singleton) && !hasMocks) {
                throw Interception.notProxied(methods.get(0), type);
            }
        }
        limitedMethods.forEach(
                (type, methods) -> methods.forEach(method -> methodRules.get().of(method, type)));
    }

    private List<Method> limitedMethodsOf(Class<?> beanClass) {
        return limitedMethods.computeIfAbsent(ClassUtils.getUserClass(beanClass), type -> {
            List<Method> methods = Annotations.limitedMethods(type);
            for (Method method : methods) {
                Interception.check(method, type, classProxies || !Interception.isOnInterface(method, type));
            }
            return methods;
        });
    }

    @Override
    public boolean matches(Method method, Class<?> type) {
        return !Annotations.governing(method, ClassUtils.getUserClass(type)).isEmpty();
    }

    @Override
    public Pointcut getPointcut() {
        return this;
    }

    @Override
    public Advice getAdvice() {
        return interceptor;
    }

    @Override
    public int getOrder() {
        return ORDER;
    }
}
