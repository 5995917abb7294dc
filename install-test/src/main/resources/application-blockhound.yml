spring.security.user.password: secret
rate-limit.policies:
  filtered: { paths: /filtered, key: ip, limit: 1, period: 1d }
  paced: { paths: /held, key: client, limit: 200, period: 1s, burst: 1, max-wait: 5s }
  tolerant: { paths: /**, key: ip, limit: 1000000, period: 1m, tolerance: 0.1 }
  logins: { failed-logins: true, key: username, limit: 5, period: 1d }
