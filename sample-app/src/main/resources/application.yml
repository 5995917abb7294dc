spring.application.name: sample
server.address: 127.0.0.1

rate-limit:
  policies:
    api:                            # the filter applies a policy that has paths
      paths: /api/**
      limit: 100
      period: 1m
    sms:
      paths: /api/sms
      methods: POST
      algorithm: sliding-window-log
      limit: 3
      period: 1m
      refund-when: status >= 500    # a message that fails is free
    search:                         # an annotation names one that has none
      algorithm: sliding-window-counter
      limit: 10
      period: 10s
    monthly:                        # turns at midnight in Paris on the 1st
      limit: 3
      period: 1mo
      zone: Europe/Paris
      store: ${rate-limit.store:local} # a real quota needs a profile's store, but the sample may forget at a restart

management:
  endpoints.web.exposure.include: health, metrics, prometheus, ratelimit
  health.redis.enabled: false       # the limiter outlives Redis, so the application stays up too
