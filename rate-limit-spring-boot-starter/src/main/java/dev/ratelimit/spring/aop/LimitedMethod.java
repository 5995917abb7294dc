package dev.ratelimit.spring.aop;

import dev.ratelimit.spring.rule.Rule;
import java.util.List;
import java.util.Map;

/**
 * A method's rules.
 *
 * @param parameters the index of each parameter, by each of its names
 * @param handler whether it is a controller's handler method, whose limits the response advertises
 */
record LimitedMethod(String place, List<Rule> rules, Map<String, Integer> parameters, boolean handler) {}
