package dev.ratelimit.core.internal.support;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** For atomic updates of a field, where an atomic object of its own would take too much memory. */
public final class VarHandles {

    private VarHandles() {}

    /** The handle of a field in the class that made the lookup. */
    public static VarHandle of(MethodHandles.Lookup lookup, String field, Class<?> type) {
        try {
            return lookup.findVarHandle(lookup.lookupClass(), field, type);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("There is no field " + field, e);
        }
    }
}
