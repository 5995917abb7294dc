package dev.ratelimit.spring.internal.graphql;

import static java.util.Objects.requireNonNull;

import graphql.ExecutionInput;
import graphql.execution.UnknownOperationException;
import graphql.execution.preparsed.PreparsedDocumentEntry;
import graphql.language.BooleanValue;
import graphql.language.DirectivesContainer;
import graphql.language.Field;
import graphql.language.FragmentDefinition;
import graphql.language.FragmentSpread;
import graphql.language.InlineFragment;
import graphql.language.NodeUtil;
import graphql.language.Selection;
import graphql.language.SelectionSet;
import graphql.language.VariableDefinition;
import graphql.language.VariableReference;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Counts the fields that an operation selects, by the rules of graphql-java's {@code QueryComplexityCalculator}. That class
 * itself takes about as long as running the operation. This one reads each fragment once, however often it is spread.
 */
final class Complexity {

    /** More than any limit, and small enough for an expression to multiply. */
    static final long MAX = 1_000_000_000_001L;

    private final Map<String, FragmentDefinition> fragments;
    private final Map<String, Boolean> defaults = new HashMap<>();
    private final Map<String, Object> variables;
    private final Map<String, Long> counted = new HashMap<>();

    private Complexity(NodeUtil.GetOperationResult operation, Map<String, Object> variables) {
        fragments = operation.fragmentsByName;
        this.variables = variables;
        for (VariableDefinition declared : operation.operationDefinition.getVariableDefinitions()) {
            if (declared.getDefaultValue() instanceof BooleanValue literal) {
                defaults.put(declared.getName(), literal.isValue());
            }
        }
    }

    /** It is at least 1, which is also the result for a request that cannot run. */
    static long of(PreparsedDocumentEntry entry, ExecutionInput input) {
        if (entry.hasErrors()) {
            return 1;
        }
        try {
            NodeUtil.GetOperationResult operation =
                    NodeUtil.getOperation(requireNonNull(entry.getDocument()), input.getOperationName());
            SelectionSet root = operation.operationDefinition.getSelectionSet();
            return Math.max(1, new Complexity(operation, input.getVariables()).count(root));
        } catch (UnknownOperationException e) {
            return 1;
        }
    }

    private long count(@Nullable SelectionSet selections) {
        if (selections == null) {
            return 0;
        }
        long sum = 0;
        for (Selection<?> selection : selections.getSelections()) {
            if (selection instanceof Field field && isIncluded(field)) {
                sum += field.getName().equals("__typename") ? 0 : 1 + count(field.getSelectionSet());
            } else if (selection instanceof InlineFragment fragment && isIncluded(fragment)) {
                sum += count(fragment.getSelectionSet());
            } else if (selection instanceof FragmentSpread spread && isIncluded(spread)) {
                sum += countFragment(spread.getName());
            }
            sum = Math.min(sum, MAX);
        }
        return sum;
    }

    private long countFragment(String name) {
        Long known = counted.putIfAbsent(name, MAX); // a cycle, which only an unvalidated document has, finds this
        if (known != null) {
            return known;
        }
        FragmentDefinition fragment = fragments.get(name);
        long fields = fragment == null ? 0 : count(fragment.getSelectionSet());
        counted.put(name, fields);
        return fields;
    }

    private boolean isIncluded(DirectivesContainer<?> node) {
        return node.getDirectives().isEmpty() || !(says(node, "skip", true) || says(node, "include", false));
    }

    /** The variables have not been coerced yet, so anything but a plain boolean leaves the node in. */
    private boolean says(DirectivesContainer<?> node, String directive, Boolean expected) {
        return node.getDirectives(directive).stream()
                .limit(1)
                .flatMap(first -> Stream.ofNullable(first.getArgument("if")))
                .anyMatch(condition -> expected.equals(valueOf(condition.getValue())));
    }

    private @Nullable Object valueOf(@Nullable Object value) {
        if (!(value instanceof VariableReference variable)) {
            return value instanceof BooleanValue literal ? literal.isValue() : null;
        }
        return variables.getOrDefault(variable.getName(), defaults.get(variable.getName()));
    }
}
