package dev.ratelimit.core;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.store.Store;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Turns claims into one request for each counter, and the store's outcomes back into one decision for each claim. */
final class MergedClaims {

    private static final Comparator<Claim> BY_LIMIT = Comparator.comparing(
            claim -> claim.limits.policy(),
            Comparator.comparingLong(Policy::limit).thenComparingLong(Policy::capacity));

    private final List<Claim> merged;
    private final int[] mergedIndexOfClaim;
    private final List<CounterRequest> requests;

    MergedClaims(List<Claim> claims) {
        merged = new ArrayList<>(claims.size());
        mergedIndexOfClaim = new int[claims.size()];
        for (int i = 0; i < claims.size(); i++) {
            mergedIndexOfClaim[i] = merge(claims.get(i));
        }
        requests = new ArrayList<>(merged.size());
        for (Claim claim : merged) {
            if (!claim.isUnlimited()) {
                requests.add(claim.request);
            }
        }
    }

    private int merge(Claim claim) {
        for (int i = 0; i < merged.size(); i++) {
            if (shareACounter(merged.get(i), claim)) {
                merged.set(i, sum(merged.get(i), claim));
                return i;
            }
        }
        merged.add(claim);
        return merged.size() - 1;
    }

    private static boolean shareACounter(Claim one, Claim other) {
        return one.request.limit().countsLike(other.request.limit())
                && one.request.key().equals(other.request.key())
                && one.isUnlimited() == other.isUnlimited();
    }

    /** The sum must fit under both claims' plans. Its decision names the one with the lower limit. */
    private static Claim sum(Claim one, Claim other) {
        long cost = Math.min(one.request.cost(), Long.MAX_VALUE - other.request.cost()) + other.request.cost();
        Limit limit = one.request.limit().lowerOfEach(other.request.limit());
        Claim lower = BY_LIMIT.compare(one, other) <= 0 ? one : other;
        return new Claim(lower.limits, new CounterRequest(limit, one.request.key(), cost));
    }

    /** Runs the operation for the claims that count. Those of unlimited plans never reach the store. */
    CompletableFuture<List<Outcome>> execute(Operation operation, Store store) {
        return requests.isEmpty() ? completedFuture(List.of()) : store.execute(operation, requests);
    }

    /** A decision for each claim, in order. Claims that were merged share one, which the listener hears of once. */
    List<Decision> decisions(List<Outcome> outcomes, Consumer<Decision> listener) {
        boolean allowed = CounterRequest.allAdmitted(requests, outcomes);
        Iterator<Outcome> counted = outcomes.iterator();
        Decision[] ofMerged = new Decision[merged.size()];
        for (int i = 0; i < ofMerged.length; i++) {
            Claim claim = merged.get(i);
            Outcome outcome = claim.isUnlimited() ? Outcome.UNLIMITED : counted.next();
            ofMerged[i] =
                    new Decision(claim.limits.policy(), claim.request.limit(), claim.request.key(), outcome, allowed);
            listener.accept(ofMerged[i]);
        }
        Decision[] ofClaims = new Decision[mergedIndexOfClaim.length];
        Arrays.setAll(ofClaims, claim -> ofMerged[mergedIndexOfClaim[claim]]);
        return List.of(ofClaims);
    }
}
