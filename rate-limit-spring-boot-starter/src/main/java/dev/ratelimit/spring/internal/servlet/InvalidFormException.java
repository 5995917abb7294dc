package dev.ratelimit.spring.internal.servlet;

import org.springframework.http.HttpStatusCode;
import org.springframework.web.server.ResponseStatusException;

/** A form is malformed or too large. It has no cause, whose message could quote a password. */
final class InvalidFormException extends ResponseStatusException {

    private static final long serialVersionUID = 1L;

    InvalidFormException(HttpStatusCode status) {
        super(status, "The form cannot be read");
    }
}
