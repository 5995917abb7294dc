package dev.ratelimit.spring.rule;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.core.internal.support.IpRange;
import java.beans.PropertyDescriptor;
import java.util.Map;
import java.util.Set;
import org.springframework.beans.BeanUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.context.expression.BeanFactoryResolver;
import org.springframework.expression.ParseException;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.ast.BeanReference;
import org.springframework.expression.spel.ast.CompoundExpression;
import org.springframework.expression.spel.ast.Indexer;
import org.springframework.expression.spel.ast.InlineMap;
import org.springframework.expression.spel.ast.MethodReference;
import org.springframework.expression.spel.ast.Projection;
import org.springframework.expression.spel.ast.PropertyOrFieldReference;
import org.springframework.expression.spel.ast.Selection;
import org.springframework.expression.spel.ast.StringLiteral;
import org.springframework.expression.spel.ast.VariableReference;
import org.springframework.expression.spel.standard.SpelExpression;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.expression.spel.support.StandardEvaluationContext;

/** Parses expressions, and finds at the start the mistakes that would otherwise show on the first request. */
public final class Formulas {

    private static final Set<String> PROPERTIES = Set.of("request", "ip", "principal", "authentication");
    private static final Set<String> AFTERWARDS = Set.of("status", "response", "exception");
    private static final Set<String> FUNCTIONS = Set.of("header", "param", "from", "hasRole");
    private static final Set<String> OF_THE_USER = Set.of(
            "principal",
            "authentication",
            "hasRole",
            "userPrincipal",
            "getUserPrincipal",
            "remoteUser",
            "getRemoteUser",
            "isUserInRole");

    private final SpelExpressionParser parser = new SpelExpressionParser();
    private final StandardEvaluationContext context = new StandardEvaluationContext();
    private final BeanFactory beans;

    public Formulas(BeanFactory beans) {
        this.beans = beans;
        context.setBeanResolver(new BeanFactoryResolver(beans));
        context.applyDelegatesTo(new StandardEvaluationContext()); // makes the lazy delegates before threads share them
    }

    Formula parse(String place, String text, Scope scope, boolean afterwards) {
        if (text.isBlank()) {
            throw new Mistake(
                    place, "the value is blank", "In YAML an unquoted #name is a comment: write \"#name\" in quotes");
        }
        SpelExpression expression;
        try {
            expression = parser.parseRaw(text.strip());
        } catch (ParseException | IllegalStateException e) {
            throw new Mistake(
                    place, "'" + text + "' does not parse (" + e.getMessage() + ")", "Correct the SpEL expression");
        }
        Check check = new Check(place, text, scope, afterwards);
        check.visit(expression.getAST(), true, true);
        return new Formula(place, expression, context, check.usesUser);
    }

    Formula parseKey(String place, String text, Scope scope) {
        Formula formula = parse(place, text, scope, false);
        Class<?> type = typeOf(formula.tree(), Caller.class, scope);
        if (!Values.mayBeKey(type) || text.strip().equals("request")) {
            throw new Mistake(
                    place,
                    "'" + text + "' is of type " + type.getName() + ", which could differ on every call",
                    "Use text, a number, a boolean, an enum, a UUID or a Principal, such as its id");
        }
        return formula;
    }

    /** The declared type of a variable or of a chain of properties on one; else Object. */
    private static Class<?> typeOf(SpelNode node, Class<?> owner, Scope scope) {
        if (node instanceof VariableReference) {
            Map<String, Class<?>> types = scope.types();
            return types == null
                    ? Object.class
                    : types.getOrDefault(node.toStringAST().substring(1), Object.class);
        }
        if (node instanceof PropertyOrFieldReference property) {
            PropertyDescriptor descriptor = BeanUtils.getPropertyDescriptor(owner, property.getName());
            Class<?> type = descriptor == null ? null : descriptor.getPropertyType();
            return requireNonNullElse(type, Object.class);
        }
        if (node instanceof CompoundExpression) {
            Class<?> type = owner;
            for (int i = 0; i < node.getChildCount(); i++) {
                type = typeOf(node.getChild(i), type, scope);
            }
            return type;
        }
        return Object.class;
    }

    private final class Check {

        private final String place;
        private final String text;
        private final Scope scope;
        private final boolean afterwards;
        boolean usesUser;

        Check(String place, String text, Scope scope, boolean afterwards) {
            this.place = place;
            this.text = text;
            this.scope = scope;
            this.afterwards = afterwards;
        }

        /** A name is the root's if it starts a chain, and is not inside a selection or a projection. */
        void visit(SpelNode node, boolean startsChain, boolean rootInScope) {
            boolean onRoot = startsChain && rootInScope;
            if (node instanceof PropertyOrFieldReference property) {
                String name = property.getName();
                checkName(
                        name,
                        !onRoot || PROPERTIES.contains(name) || (afterwards && AFTERWARDS.contains(name)),
                        onRoot);
            } else if (node instanceof MethodReference method) {
                checkName(
                        method.getName(),
                        !onRoot || (FUNCTIONS.contains(method.getName()) && node.getChildCount() == 1),
                        onRoot);
                if (onRoot && method.getName().equals("from") && node.getChild(0) instanceof StringLiteral range) {
                    checkRange(String.valueOf(range.getLiteralValue().getValue()));
                }
            } else if (node instanceof VariableReference) {
                checkVariable(node.toStringAST().substring(1));
            } else if (node instanceof BeanReference) {
                checkBean(node.toStringAST().substring(1).replace("'", ""));
            }
            boolean hasOwnScope = node instanceof Selection || node instanceof Projection;
            for (int i = 0; i < node.getChildCount(); i++) {
                // A bare name as a map's key or an index is text, not a property.
                boolean isText = node.getChild(i) instanceof PropertyOrFieldReference
                        && (node instanceof Indexer || (node instanceof InlineMap && i % 2 == 0));
                visit(
                        node.getChild(i),
                        !isText && (i == 0 || !(node instanceof CompoundExpression)),
                        rootInScope && !hasOwnScope);
            }
        }

        private void checkName(String name, boolean known, boolean onRoot) {
            usesUser |= OF_THE_USER.contains(name) && (onRoot || text.contains("request"));
            if (!known) {
                throw mistake(
                        "'" + name + "' is unknown",
                        "Use request, ip, principal, authentication, header('…'), param('…'),"
                                + " from('…'), hasRole('…'), @bean or #variable; in refund-when also status, response and exception."
                                + " A key may also be client or global, and fixed text needs 'quotes'");
            }
        }

        private void checkVariable(String name) {
            Map<String, Class<?>> types = scope.types();
            if (types != null && !types.containsKey(name) && !name.equals("this") && !name.equals("root")) {
                throw mistake("the variable #" + name + " is unknown", scope.advice());
            }
        }

        private void checkBean(String name) {
            if (!beans.containsBean(name)) {
                throw mistake("there is no bean named '" + name + "'", "Correct the name, or define the bean");
            }
        }

        private void checkRange(String range) {
            try {
                IpRange.parse(range);
            } catch (IllegalArgumentException e) {
                throw mistake(String.valueOf(e.getMessage()), "Write it like from('10.0.0.0/8')");
            }
        }

        private Mistake mistake(String problem, String fix) {
            return new Mistake(place, "in '" + text + "', " + problem, fix);
        }
    }
}
