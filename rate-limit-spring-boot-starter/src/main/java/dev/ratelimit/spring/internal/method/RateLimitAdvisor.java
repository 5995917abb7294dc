package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.support.LazyValue;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.aopalliance.aop.Advice;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.Advisor;
import org.springframework.aop.Pointcut;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.SpringProxy;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.StaticMethodMatcherPointcut;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.Ordered;
import org.springframework.util.ClassUtils;

/** Puts the interceptor on every method that {@code @RateLimited} governs. */
public final class RateLimitAdvisor extends StaticMethodMatcherPointcut implements PointcutAdvisor, Ordered {

    /** After method security, whose advisors end at 600, and before transactions and caching, which come last. */
    private static final int ORDER = 1000;

    private static final Pattern MOCK_SUPPORT =
            Pattern.compile("(?i)org\\.springframework\\..*(beanoverride|mockito).*");

    private final ConfigurableListableBeanFactory beans;
    private final boolean classProxies;
    private final Supplier<MethodRules> methodRules;
    private final Supplier<MethodLimiter> limiter;
    private final Map<Class<?>, List<Method>> limitedMethods = new ConcurrentHashMap<>();

    /** Other beans are looked up on first use. An advisor is created so early that they would miss post-processing. */
    public RateLimitAdvisor(ConfigurableListableBeanFactory beans, boolean classProxies) {
        this.beans = beans;
        this.classProxies = classProxies;
        methodRules = LazyValue.of(() -> beans.getBean(MethodRules.class));
        limiter = LazyValue.of(() -> beans.getBean(MethodLimiter.class));
        setClassFilter(type -> !limitedMethodsOf(type).isEmpty());
    }

    /** Creates the rules of every bean, even a lazy one, so that a wrong annotation stops the start. */
    public void checkAllBeans() {
        // A test's mock needs no proxy, but cannot be told from a bean that has missed its proxy.
        boolean hasMocks = Stream.of(beans.getSingletonNames()).anyMatch(MOCK_SUPPORT.asMatchPredicate());
        for (String name : beans.getBeanNamesForType(Object.class, true, false)) {
            Object singleton = beans.getSingleton(name);
            if (singleton == null) {
                continue;
            }
            Class<?> type = AopUtils.getTargetClass(singleton);
            if (AopUtils.isAopProxy(singleton)) {
                limitedMethodsOf(type)
                        .forEach(method -> ProxyChecks.check(method, type, AopUtils.isCglibProxy(singleton)));
            } else if (!hasMocks
                    && type.equals(beans.getType(name, false))
                    && !limitedMethodsOf(type).isEmpty()) {
                throw ProxyChecks.notProxied(limitedMethodsOf(type).get(0), type);
            }
        }
        createRules();
    }

    /** Creates the rules of the beans that exist, and of the others as far as their declared types tell. */
    public void createRules() {
        for (String name : beans.getBeanNamesForType(Object.class, true, false)) {
            Class<?> type = beans.getType(name, false);
            if (type != null && !type.isInterface() && !SpringProxy.class.isAssignableFrom(type)) {
                limitedMethodsOf(type);
            }
        }
        limitedMethods.forEach(
                (type, methods) -> methods.forEach(method -> methodRules.get().of(method, type)));
    }

    private List<Method> limitedMethodsOf(Class<?> beanClass) {
        return limitedMethods.computeIfAbsent(ClassUtils.getUserClass(beanClass), type -> {
            List<Method> methods = AnnotationFinder.limitedMethods(type);
            for (Method method : methods) {
                ProxyChecks.check(method, type, classProxies || !ProxyChecks.isOnInterface(method, type));
            }
            return methods;
        });
    }

    @Override
    public boolean matches(Method method, Class<?> type) {
        return !AnnotationFinder.governing(method, ClassUtils.getUserClass(type))
                .isEmpty();
    }

    @Override
    public Pointcut getPointcut() {
        return this;
    }

    @Override
    public Advice getAdvice() {
        return (MethodInterceptor) call -> limiter.get().aroundCall(call);
    }

    /** The innermost advisor, which sees each attempt of a method that other advice retries. */
    public Advisor aroundAttempts() {
        return new DefaultPointcutAdvisor(
                this, (MethodInterceptor) call -> limiter.get().aroundAttempt(call));
    }

    @Override
    public int getOrder() {
        return ORDER;
    }
}
