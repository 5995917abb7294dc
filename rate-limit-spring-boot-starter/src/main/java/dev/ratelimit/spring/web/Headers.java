package dev.ratelimit.spring.web;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.Policy;
import dev.ratelimit.spring.rule.HeaderFamily;
import dev.ratelimit.spring.rule.Verdict;
import jakarta.servlet.http.HttpServletResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Writes the headers that describe limits. Each gate writes them anew, for all gates so far. */
final class Headers {

    private static final String LIMIT = "X-RateLimit-Limit";
    private static final String REMAINING = "X-RateLimit-Remaining";
    private static final String RESET = "X-RateLimit-Reset";
    private static final String POLICY = "RateLimit-Policy";
    private static final String STATE = "RateLimit";
    private static final String RETRY_AFTER = "Retry-After";
    private static final String EXPOSE = "Access-Control-Expose-Headers";
    private static final String EXPOSED = String.join(", ", RETRY_AFTER, LIMIT, REMAINING, RESET, POLICY, STATE);

    private Headers() {}

    static void describe(List<Verdict> verdicts, HttpServletResponse response) {
        Verdict tightest = null;
        String policies = "";
        String states = "";
        for (Verdict verdict : listed(verdicts)) {
            if (verdict.headers().contains(HeaderFamily.X_RATELIMIT)
                    && (tightest == null || isTighter(verdict, tightest))) {
                tightest = verdict;
            }
            if (verdict.headers().contains(HeaderFamily.IETF)) {
                policies = joined(policies, policyItem(verdict));
                states = joined(states, stateItem(verdict));
            }
        }
        if (tightest != null) {
            Decision decision = tightest.decision();
            response.setHeader(LIMIT, Long.toString(decision.policy().capacity()));
            response.setHeader(REMAINING, Long.toString(decision.remaining()));
            response.setHeader(
                    RESET,
                    Long.toString(decision.resetAt().plusNanos(999_999_999).getEpochSecond()));
        }
        if (!policies.isEmpty()) {
            response.setHeader(POLICY, policies);
            response.setHeader(STATE, states);
        }
        exposeIfAllowed(response);
    }

    /** One verdict for each policy, the tightest, and no two under the same label. */
    static List<Verdict> listed(List<Verdict> verdicts) {
        if (verdicts.size() == 1) {
            return verdicts;
        }
        Map<String, Verdict> byPolicy = new LinkedHashMap<>();
        verdicts.forEach(verdict ->
                byPolicy.merge(verdict.decision().policy().name(), verdict, (a, b) -> isTighter(b, a) ? b : a));
        Map<String, Integer> uses = new HashMap<>();
        List<Verdict> listed = new ArrayList<>();
        for (Verdict verdict : byPolicy.values()) {
            int use = uses.merge(verdict.label(), 1, Integer::sum);
            listed.add(
                    use == 1
                            ? verdict
                            : new Verdict(verdict.decision(), verdict.label() + "-" + use, verdict.headers()));
        }
        return listed;
    }

    private static boolean isTighter(Verdict one, Verdict other) {
        if (one.decision().violated() != other.decision().violated()) {
            return one.decision().violated();
        }
        return one.decision().violated()
                ? Verdict.BY_WAIT.compare(one, other) > 0
                : one.decision().remaining() < other.decision().remaining();
    }

    /** Labels are made of letters, digits and dashes, so they need no escaping. */
    private static String policyItem(Verdict verdict) {
        Policy policy = verdict.decision().policy();
        return policy.period().toNanosPart() == 0
                ? '"' + verdict.label() + "\";q=" + policy.limit() + ";w="
                        + policy.period().toSeconds()
                : '"' + verdict.label() + "\";q=" + policy.limit();
    }

    /** Drafts 10 and 11 call the parameters r and t, draft 12 a and w. */
    private static String stateItem(Verdict verdict) {
        Decision decision = verdict.decision();
        long remaining = decision.remaining();
        long seconds =
                secondsUp(decision.retryAfter().filter(wait -> !wait.isZero()).orElseGet(decision::resetAfter));
        return '"' + verdict.label() + "\";r=" + remaining + ";t=" + seconds + ";a=" + remaining + ";w=" + seconds;
    }

    private static String joined(String list, String item) {
        return list.isEmpty() ? item : list + ", " + item;
    }

    static void retryAfter(Duration wait, HttpServletResponse response) {
        response.setHeader(RETRY_AFTER, Long.toString(Math.max(1, secondsUp(wait))));
    }

    /** Lets a script read the headers, if the application's CORS set-up has allowed its origin. */
    static void exposeIfAllowed(HttpServletResponse response) {
        if (response.containsHeader("Access-Control-Allow-Origin")
                && !String.join(", ", response.getHeaders(EXPOSE)).contains(EXPOSED)) {
            List<String> exposed = new ArrayList<>(response.getHeaders(EXPOSE));
            exposed.add(EXPOSED);
            response.setHeader(EXPOSE, String.join(", ", exposed));
        }
    }

    private static long secondsUp(Duration duration) {
        return duration.toSeconds() + (duration.toNanosPart() > 0 ? 1 : 0);
    }
}
