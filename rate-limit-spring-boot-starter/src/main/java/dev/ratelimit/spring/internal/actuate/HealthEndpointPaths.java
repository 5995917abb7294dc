package dev.ratelimit.spring.internal.actuate;

import java.util.ArrayList;
import java.util.List;
import org.springframework.boot.actuate.autoconfigure.web.server.ManagementPortType;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.actuate.endpoint.web.WebServerNamespace;
import org.springframework.core.env.Environment;

/** Finds where the actuator serves health on the application's own port. */
public final class HealthEndpointPaths {

    private static final EndpointId HEALTH = EndpointId.of("health");

    private HealthEndpointPaths() {}

    /** Path patterns for the endpoint with its groups, and for additional paths such as /livez. */
    public static List<String> of(PathMappedEndpoints endpoints, Environment environment) {
        List<String> paths = new ArrayList<>(endpoints.getAdditionalPaths(WebServerNamespace.SERVER, HEALTH));
        String path = endpoints.getPath(HEALTH);
        if (path != null && ManagementPortType.get(environment) == ManagementPortType.SAME) {
            paths.add(path + "/**");
        }
        return paths;
    }
}
