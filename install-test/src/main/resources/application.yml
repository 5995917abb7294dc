spring.application.name: app
spring.data.redis.host: 127.0.0.1
server: { address: 127.0.0.1, port: 0 }
management.endpoints.web.exposure.include: ratelimit, metrics

rate-limit:
  trusted-proxies: private
  policies:
    filtered: { paths: /filtered, limit: 1, period: 1d }
