package dev.ratelimit.spring.internal.config;

/** Stops the start because a property or an annotation is wrong. */
public final class InvalidRateLimitConfigurationException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private final String problem;
    private final String fix;

    /** The location is the property or the annotated method. */
    public InvalidRateLimitConfigurationException(String location, String problem, String fix) {
        super(location + ": " + problem + ". " + fix + ".");
        this.problem = location + ": " + problem + ".";
        this.fix = fix + ".";
    }

    public String problem() {
        return problem;
    }

    public String fix() {
        return fix;
    }
}
