package dev.ratelimit.spring.rule;

import dev.ratelimit.core.Policy;

/** A mistake in the configuration or an annotation, which stops the start. */
public final class Mistake extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private final String problem;
    private final String fix;

    /** The place is a property or a method. */
    public Mistake(String place, String problem, String fix) {
        super(place + ": " + problem + ". " + fix + ".");
        this.problem = place + ": " + problem + ".";
        this.fix = fix + ".";
    }

    /** Builds a policy, whose own message names the setting and the value. */
    public static Policy build(String place, Policy.Builder builder) {
        try {
            return builder.build();
        } catch (IllegalArgumentException e) {
            throw new Mistake(place, String.valueOf(e.getMessage()), "Correct or remove that setting");
        }
    }

    public String problem() {
        return problem;
    }

    public String fix() {
        return fix;
    }
}
