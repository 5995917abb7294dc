rate-limit.policies.geocoder: { limit: 2, period: 1d }
