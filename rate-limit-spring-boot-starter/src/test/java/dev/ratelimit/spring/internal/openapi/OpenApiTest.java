package dev.ratelimit.spring.internal.openapi;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.QuotaResolver;
import dev.ratelimit.spring.RateLimitResponder;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.OnBothStacks;
import dev.ratelimit.spring.support.OnServlet;
import dev.ratelimit.spring.support.OnWebFlux;
import dev.ratelimit.spring.support.SharedApps;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.headers.Header;
import io.swagger.v3.oas.annotations.responses.ApiResponse;
import io.swagger.v3.oas.models.PathItem;
import io.swagger.v3.oas.models.responses.ApiResponses;
import java.time.Period;
import java.time.ZoneId;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.springdoc.core.annotations.RouterOperation;
import org.springdoc.core.customizers.OpenApiCustomizer;
import org.springdoc.core.models.GroupedOpenApi;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.RouterFunctions;
import org.springframework.web.reactive.function.server.ServerResponse;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class OpenApiTest {

    private static final String POLICIES = """
            rate-limit:
              plan: header('X-Plan')
              policies:
                api:
                  paths: /api/**
                  exclude-paths: /api/status
                  limit: 100
                  period: 1m
                  plans: { pro: { limit: 1000, burst: 2000 }, staff: { unlimited: true } }
                writes:  { paths: "/api/pets/{id}", methods: delete, key: "#id", limit: 7, period: 90s }
                search:  { paths: /api/pets/search, key: ip, limit: 8, period: 500ms, when: "header('X-Secret') == null" }
                pdf:     { paths: /reports/pdf, key: global, algorithm: concurrency, limit: 2, headers: ietf }
                numeric: { paths: "/reports/{year:[0-9]{4}}", limit: 60, period: 1d, cost: 20, headers: ietf }
                trial:   { paths: /**, limit: 31337, period: 1m, shadow: true }
                paused:  { paths: /**, limit: 31339, period: 1m, enabled: false }
                unused:  { limit: 31330, period: 1m, enabled: false }
                quiet:   { paths: /quiet, limit: 31338, period: 1m, headers: none }
                routes:  { paths: /functional/**, limit: 9, period: 1s }
                exports: { limit: 3, period: 2w, quota-resolver: contracts }
            """;

    private static final String API = "100 requests per minute for each client."
            + " Plan `pro`: 1,000 requests per minute (in bursts of up to 2,000 requests). Plan `staff`: unlimited.";

    private static final List<String> LIMIT_HEADERS =
            List.of("X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset", "RateLimit-Policy", "RateLimit");

    private static final SharedApps APPS = new SharedApps(() -> app(Customizers.class));

    /** As openapi-generator writes it, but without parameters, for which springdoc needs a validator. */
    interface PetsApi {
        @Operation(
                operationId = "getPet",
                description = "Returns a pet.",
                responses = @ApiResponse(responseCode = "200", description = "Found."))
        @GetMapping("/pets/{petId:[0-9]+}")
        String get();

        @Operation(
                operationId = "deletePet",
                responses = {@ApiResponse(responseCode = "204"), @ApiResponse(responseCode = "404")})
        @DeleteMapping("/pets/{petId}")
        void delete();

        @Operation(operationId = "addPet", description = "Adds a pet.")
        @ApiResponse(
                responseCode = "429",
                description = "Too many pets.",
                headers = @Header(name = "retry-after", description = "Ours."))
        @PostMapping("/pets")
        void add();
    }

    @RestController
    @RequestMapping("api")
    static class Pets implements PetsApi {
        @Override
        public String get() {
            return "Leo";
        }

        @Override
        public void delete() {}

        @Override
        @RateLimited(limit = 5, period = "1m")
        public void add() {}
    }

    @RestController
    static class Others {
        @GetMapping({"/api/pets/search", "/api/status", "/quiet", "/api/renamed"})
        void plain() {}

        @GetMapping("/free")
        @RateLimited("unused")
        void free() {}

        @GetMapping("/reports/{type}")
        void report() {}

        @GetMapping(path = "/feed", produces = "application/json")
        void json() {}

        @GetMapping(path = "/feed", produces = "text/csv")
        @RateLimited(limit = 4, period = "1m", cost = "header('X-Rows')")
        void csv() {}
    }

    @RestController
    @RateLimited("exports")
    static class Exports {
        @GetMapping("/export")
        void export() {}

        @PostMapping("/export")
        @RateLimited(limit = 1, period = "1s")
        @RateLimited(limit = 2, algorithm = Algorithm.CONCURRENCY)
        void start() {}

        @GetMapping("/export/monthly")
        @RateLimited(name = "monthly", limit = 1, period = "1s")
        void monthly() {}
    }

    static class Contracts {
        @Bean
        QuotaResolver contracts() {
            return (policy, key) -> null;
        }
    }

    @OnServlet
    static class ServletRoutes {
        @Bean
        @RouterOperation(operation = @Operation(operationId = "functional"))
        org.springframework.web.servlet.function.RouterFunction<?> routes() {
            return org.springframework.web.servlet.function.RouterFunctions.route()
                    .GET(
                            "/functional",
                            request -> org.springframework.web.servlet.function.ServerResponse.ok()
                                    .build())
                    .build();
        }
    }

    @OnWebFlux
    static class ReactiveRoutes {
        @Bean
        @RouterOperation(operation = @Operation(operationId = "functional"))
        RouterFunction<?> routes() {
            return RouterFunctions.route()
                    .GET("/functional", request -> ServerResponse.ok().build())
                    .build();
        }
    }

    static class Customizers {
        @Bean
        GroupedOpenApi pets() {
            return GroupedOpenApi.builder()
                    .group("pets")
                    .pathsToMatch("/api/pets/**")
                    .build();
        }

        /** Renames a path, and adds two that share their responses. */
        @Bean
        OpenApiCustomizer edits() {
            ApiResponses shared = new ApiResponses()
                    .addApiResponse("200", new io.swagger.v3.oas.models.responses.ApiResponse().description("OK"));
            return document -> {
                document.path("/renamed", document.getPaths().remove("/api/renamed"));
                for (String path : List.of("/api/login", "/login")) {
                    document.path(
                            path, new PathItem().post(new io.swagger.v3.oas.models.Operation().responses(shared)));
                }
            };
        }
    }

    static class Responder {
        @Bean
        RateLimitResponder responder() {
            return (request, response, refusal) -> response.getWriter().write("slow down");
        }
    }

    private static App.Builder app(Class<?> beans) {
        return App.with(
                        beans,
                        Pets.class,
                        Others.class,
                        Exports.class,
                        Contracts.class,
                        ServletRoutes.class,
                        ReactiveRoutes.class)
                .yaml(POLICIES)
                .properties(
                        "springdoc.api-docs.enabled=true",
                        "server.servlet.context-path=/clinic",
                        "spring.webflux.base-path=/clinic");
    }

    @AfterAll
    static void stop() {
        APPS.close();
    }

    private static JsonNode read(App app, String path) {
        App.Response response = app.get("/clinic" + path);
        assertThat(response.status()).as(response.body()).isEqualTo(200);
        return JsonMapper.shared().readTree(response.body());
    }

    private static JsonNode document(String server) {
        App app = APPS.on(server);
        app.limiters()
                .update(Policy.builder("monthly")
                        .limit(1_000_000)
                        .period(Period.ofMonths(1))
                        .zone(ZoneId.of("Europe/Paris"))
                        .build());
        return read(app, "/v3/api-docs");
    }

    private static JsonNode operation(JsonNode document, String request) {
        String[] parts = request.split(" ", 2);
        return document.required("paths").required(parts[1]).required(parts[0].toLowerCase(Locale.ROOT));
    }

    private static JsonNode responses(JsonNode document, String request) {
        return operation(document, request).required("responses");
    }

    private static List<String> limits(JsonNode document, String request) {
        return responses(document, request)
                .required("429")
                .required("description")
                .asString()
                .lines()
                .filter(line -> line.startsWith("- "))
                .map(line -> line.substring(2))
                .toList();
    }

    @OnBothStacks
    void aLimitedOperationHasIts429AndHeaders(String server) {
        JsonNode document = document(server);
        JsonNode responses = responses(document, "DELETE /api/pets/{petId}");
        assertThat(responses.at("/429/headers").propertyNames())
                .hasSize(6)
                .contains("Retry-After")
                .containsAll(LIMIT_HEADERS);
        assertThat(responses.at("/204/headers").propertyNames()).containsExactlyElementsOf(LIMIT_HEADERS);
        assertThat(responses.required("404").has("headers")).isFalse();
        assertThat(responses(document, "GET /reports/{type}").at("/200/headers").propertyNames())
                .containsExactly("RateLimit-Policy", "RateLimit");
        assertThat(document.findValuesAsString("$ref"))
                .contains("#/components/schemas/RateLimitProblem")
                .allSatisfy(reference -> assertThat(
                                document.at(reference.substring(1)).isObject())
                        .as(reference)
                        .isTrue());
        assertThat(document.at("/components/headers/Retry-After/schema/type").asString())
                .isEqualTo("integer");
        assertThat(document.toString()).doesNotContain("x-rate-limit");
    }

    @OnBothStacks
    void theDocumentedBodyIsTheOneThatIsSent(String server) {
        JsonNode documented = document(server).at("/components/schemas/RateLimitProblem/properties");
        App app = APPS.on(server);
        app.send("POST", "/clinic/export", "");
        assertThat(JsonMapper.shared()
                        .readTree(app.send("POST", "/clinic/export", "").body())
                        .propertyNames())
                .containsExactlyInAnyOrderElementsOf(documented.propertyNames());
    }

    @OnBothStacks
    void pathPoliciesFollowTheirMethodsExclusionsAndVariables(String server) {
        JsonNode document = document(server);
        assertThat(limits(document, "GET /api/pets/{petId}")).containsExactly(API);
        assertThat(limits(document, "DELETE /api/pets/{petId}")).containsExactly(API, "7 requests per 90 seconds.");
        assertThat(limits(document, "GET /api/pets/search"))
                .containsExactly(
                        API, "8 requests per 500 milliseconds for each IP address. It applies only to some requests.");
        assertThat(limits(document, "GET /reports/{type}"))
                .containsExactly(
                        "2 requests at a time for all clients together. It applies only to some requests.",
                        "60 units per day for each client. A request costs 20 units. It applies only to some requests.");
        assertThat(limits(document, "GET /functional")).containsExactly("9 requests per second for each client.");
        assertThat(responses(document, "GET /api/status").toString()).doesNotContain("429", "RateLimit");
    }

    @OnBothStacks
    void annotationsAreDocumentedOnClassesAndMethods(String server) {
        JsonNode document = document(server);
        assertThat(limits(document, "GET /export"))
                .containsExactly("3 requests per 2 weeks for each client. Your own limit may differ.");
        assertThat(limits(document, "POST /export"))
                .containsExactly("1 request per second for each client.", "2 requests at a time for each client.");
        assertThat(limits(document, "GET /export/monthly"))
                .containsExactly(
                        "1,000,000 requests per month for each client. Periods follow the time zone Europe/Paris.");
        assertThat(limits(document, "GET /feed"))
                .containsExactly(
                        "4 units per minute for each client. The cost depends on the request. It applies only to some requests.");
    }

    @OnBothStacks
    void theApplicationsOwn429IsKept(String server) {
        JsonNode operation = operation(document(server), "POST /api/pets");
        assertThat(operation.at("/responses/429/description").asString()).isEqualTo("Too many pets.");
        assertThat(operation
                        .at("/responses/429/headers/retry-after/description")
                        .asString())
                .isEqualTo("Ours.");
        assertThat(operation.at("/responses/429/headers").propertyNames())
                .hasSize(6)
                .containsAll(LIMIT_HEADERS);
        assertThat(operation.toString()).doesNotContain("RateLimitProblem");
        assertThat(operation.required("description").asString())
                .isEqualTo("Adds a pet.\n\nRate limits:\n\n- " + API + "\n- 5 requests per minute for each client.");
    }

    @OnBothStacks
    void hiddenLimitsAndExpressionsAreNotRevealed(String server) {
        JsonNode document = document(server);
        assertThat(document.required("paths").toString()).doesNotContain("31,33", "X-Secret", "X-Plan", "X-Rows");
        assertThat(responses(document, "GET /free").toString()).doesNotContain("429", "RateLimit");
        JsonNode quiet = responses(document, "GET /quiet");
        assertThat(quiet.at("/429/description").asString()).isEqualTo("Too Many Requests");
        assertThat(quiet.at("/429/headers").propertyNames()).containsExactly("Retry-After");
        assertThat(quiet.required("200").has("headers")).isFalse();
    }

    @OnBothStacks
    void groupsAndTheApplicationsCustomizersGetTheLimitsToo(String server) {
        JsonNode document = document(server);
        assertThat(limits(document, "GET /renamed")).containsExactly(API);
        assertThat(limits(document, "POST /api/login")).containsExactly(API);
        assertThat(responses(document, "POST /login").toString()).doesNotContain("429", "RateLimit");

        JsonNode group = read(APPS.on(server), "/v3/api-docs/pets");
        assertThat(group.required("paths").size()).isEqualTo(3);
        for (String request : List.of("POST /api/pets", "DELETE /api/pets/{petId}")) {
            assertThat(operation(group, request)).isEqualTo(operation(document, request));
        }
        assertThat(group.required("components")).isEqualTo(document.required("components"));
    }

    @Test
    void nothingIsAddedWhileLimitingIsOff() {
        try (App app =
                app(Customizers.class).properties("rate-limit.enabled=false").start()) {
            assertThat(read(app, "/v3/api-docs").toString())
                    .contains("getPet")
                    .doesNotContain("Too Many Requests", "RateLimit", "Rate limits", "x-rate-limit");
        }
    }

    @Test
    void aServletPathCountsHealthProbesDoNotAndACustomBodyIsNotGuessed() {
        try (App app = app(Responder.class)
                .properties(
                        "spring.mvc.servlet.path=/v1", "springdoc.show-actuator=true", "springdoc.cache.disabled=true")
                .policy("trial", "paths=/v1/**", "shadow=false")
                .start()) {
            JsonNode document = read(app, "/v1/v3/api-docs");
            assertThat(limits(document, "GET /api/pets/{petId}"))
                    .containsExactlyInAnyOrder(API, "31,337 requests per minute for each client.");
            assertThat(responses(document, "GET /actuator").has("429")).isTrue();
            assertThat(responses(document, "GET /actuator/health").has("429")).isFalse();
            assertThat(document.toString()).doesNotContain("RateLimitProblem");

            app.limiters()
                    .update(app.limiter("routes").policy().toBuilder().limit(10).build());
            assertThat(limits(read(app, "/v1/v3/api-docs"), "GET /functional"))
                    .contains("10 requests per second for each client.");
        }
    }
}
