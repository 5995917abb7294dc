spring.security.user.password: secret
rate-limit.policies:
  filtered: { paths: /filtered, key: ip, limit: 1, period: 1d }
  paced: { paths: /held, key: client, limit: 200, period: 1s, burst: 1, max-wait: 5s }
  tolerant: { paths: /**, key: ip, limit: 1000000, period: 1m, tolerance: 0.1 }
  logins: { failed-logins: true, key: username, limit: 5, period: 1d }
  metered:
    paths: /search
    key: param('name')
    before-authentication: true
    limit: 1000
    period: 1mo
    quota-resolver: contracts
    actual-cost: 2
  streams: { paths: /search, key: ip, algorithm: concurrency, limit: 1000 }
  banning: { paths: /filtered, key: ip, limit: 1, period: 1d, ban: { after: 2, within: 1m, duration: 1s } }
