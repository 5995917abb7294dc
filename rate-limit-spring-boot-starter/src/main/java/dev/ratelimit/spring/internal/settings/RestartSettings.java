package dev.ratelimit.spring.internal.settings;

import dev.ratelimit.spring.internal.rule.CallKind;
import dev.ratelimit.spring.internal.rule.ConfiguredPolicy;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.util.ReflectionUtils;

/** Finds the changed settings that a refresh cannot apply. */
final class RestartSettings {

    private static final Set<String> REFRESHED =
            Set.of("algorithm", "plan", "exempt", "headers", "showKeys", "policies", "loadShedding");

    private RestartSettings() {}

    static List<String> changed(Settings atStart, Settings now) {
        List<String> names = new ArrayList<>();
        addChanged(names, "rate-limit.", atStart.properties, now.properties);
        for (ConfiguredPolicy policy : now.policies) {
            CallKind kind = policy.kind();
            if (kind.needsRestart()
                    && atStart.policiesOf(kind.getClass()).findAny().isEmpty()) {
                names.add(policy.location() + "." + kind.property());
            }
        }
        return names;
    }

    private static void addChanged(List<String> names, String prefix, Record before, Record after) {
        for (RecordComponent setting : before.getClass().getRecordComponents()) {
            String name = prefix + DataObjectPropertyName.toDashedForm(setting.getName());
            Object was = ReflectionUtils.invokeMethod(setting.getAccessor(), before);
            Object is = ReflectionUtils.invokeMethod(setting.getAccessor(), after);
            if (was instanceof Record oldGroup && is instanceof Record newGroup) {
                addChanged(names, name + ".", oldGroup, newGroup);
            } else if (!REFRESHED.contains(setting.getName()) && !Objects.equals(was, is)) {
                names.add(name);
            }
        }
    }
}
