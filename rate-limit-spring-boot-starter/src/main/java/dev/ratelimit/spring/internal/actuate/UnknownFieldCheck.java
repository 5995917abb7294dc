package dev.ratelimit.spring.internal.actuate;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvoker;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameter;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameters;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/** Refuses a write to our endpoint that has an unknown or repeated field. Boot would ignore a misspelled {@code burst}. */
public final class UnknownFieldCheck implements OperationInvokerAdvisor {

    private static final String CSRF_TOKEN = "_csrf";

    @Override
    public OperationInvoker apply(
            EndpointId endpoint, OperationType type, OperationParameters parameters, OperationInvoker invoker) {
        if (!endpoint.equals(EndpointId.of(RateLimitEndpoint.ID)) || type == OperationType.READ) {
            return invoker;
        }
        List<String> known =
                parameters.stream().map(OperationParameter::getName).toList();
        List<String> fields = parameters.stream()
                .filter(parameter -> parameter.getAnnotation(Selector.class) == null)
                .map(OperationParameter::getName)
                .toList();
        return context -> {
            for (Map.Entry<String, Object> argument : context.getArguments().entrySet()) {
                String name = argument.getKey();
                if (!known.contains(name) && !name.equals(CSRF_TOKEN)) {
                    return badRequest("There is no field '" + name + "'. The fields are " + String.join(", ", fields));
                }
                if (argument.getValue() instanceof Collection) {
                    return badRequest(name + " is stated more than once");
                }
            }
            return invoker.invoke(context);
        };
    }

    private static Object badRequest(String problem) {
        return RateLimitEndpoint.error(WebEndpointResponse.STATUS_BAD_REQUEST, problem);
    }
}
