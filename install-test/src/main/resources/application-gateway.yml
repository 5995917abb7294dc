# Each server of Spring Cloud Gateway reads its own half. The upstream is another instance of this application.
spring.cloud.gateway.server:
  webflux.routes: &routes
    - id: upstream
      uri: ${upstream}
      predicates: ["Path=/*/hello"]
      filters: ["StripPrefix=1"]
  webmvc.routes: *routes

# With a management port, /actuator/** would stop the start if it were not a route.
management.server: { address: 127.0.0.1, port: 0 }
rate-limit.policies:
  orders: { paths: /orders/**, limit: 100, period: 1d }
  tight: { paths: /actuator/**, limit: 1, period: 1d }
  down: { paths: /down/**, limit: 1, period: 1d, refund-when: "status >= 500" }
