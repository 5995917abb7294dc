rate-limit.store: redis
spring.data.redis.host: 127.0.0.1
