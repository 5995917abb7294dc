package dev.ratelimit.spring.internal.graphql;

import dev.ratelimit.spring.internal.admission.Admissions;
import dev.ratelimit.spring.internal.admission.ReactiveAdmissions;
import dev.ratelimit.spring.internal.caller.ContextCaller;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.expression.Variables;
import dev.ratelimit.spring.internal.rule.Rule;
import graphql.ExecutionInput;
import graphql.GraphQL;
import graphql.GraphqlErrorBuilder;
import graphql.execution.preparsed.PreparsedDocumentEntry;
import graphql.execution.preparsed.PreparsedDocumentProvider;
import graphql.schema.GraphQLSchema;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.graphql.execution.GraphQlSource;
import reactor.core.publisher.Mono;

/**
 * Applies the policies to each operation, once its document is known and before anything runs. The provider of documents is the
 * one hook there that can wait without blocking. It also sees cached, persisted and invalid documents, and costs nothing per field.
 */
final class LimitedSource implements GraphQlSource {

    private final GraphQlSource source;
    private final Refreshable<List<Rule>> rules;
    private final Admissions admissions;
    private final ReactiveAdmissions reactive;
    private final GraphQlErrors errors;
    private volatile @Nullable Engines engines;

    LimitedSource(
            GraphQlSource source,
            Refreshable<List<Rule>> rules,
            Admissions admissions,
            ReactiveAdmissions reactive,
            GraphQlErrors errors) {
        this.source = source;
        this.rules = rules;
        this.admissions = admissions;
        this.reactive = reactive;
        this.errors = errors;
    }

    @Override
    public GraphQLSchema schema() {
        return source.schema();
    }

    /** A source may reload its schema, and then gives a new engine. */
    @Override
    public GraphQL graphQl() {
        GraphQL original = source.graphQl();
        Engines known = engines;
        if (known == null || !known.original.equals(original)) {
            known = new Engines(original, limit(original));
            engines = known;
        }
        return known.limited;
    }

    private GraphQL limit(GraphQL engine) {
        PreparsedDocumentProvider documents = engine.getPreparsedDocumentProvider();
        return engine.transform(builder -> {
            builder.preparsedDocumentProvider((input, parse) ->
                    documents.getDocumentAsync(input, parse).thenCompose(document -> admit(document, input)));
            // The builder has lost these two settings.
            builder.valueUnboxer(engine.getValueUnboxer());
            if (engine.isDoNotAutomaticallyDispatchDataLoader()) {
                builder.doNotAutomaticallyDispatchDataLoader();
            }
        });
    }

    /** Gives the document if it may run, and else its refusal. */
    private CompletableFuture<PreparsedDocumentEntry> admit(PreparsedDocumentEntry document, ExecutionInput input) {
        if (!(input.getGraphQLContext().get(ContextCaller.class) instanceof Operation operation)) {
            return CompletableFuture.completedFuture(document); // it did not come over HTTP or a WebSocket
        }
        List<Rule> current = rules.at(operation.pin());
        Long complexity = Complexity.of(document, input);
        Variables variables = (policy, name) -> complexity;
        // A servlet's thread waits as it does in the filter, so that the fetchers still see its thread-locals.
        Mono<Void> admitted = operation.isOnServletThread()
                ? Mono.fromRunnable(() ->
                        operation.accept(admissions.admit(admissions.evaluate(current, operation.caller(), variables))))
                : reactive.admit(current, operation.caller(), variables, operation::accept);
        return operation.await(admitted.thenReturn(document)
                .doOnError(refusal -> operation.leavePlaces())
                .onErrorResume(thrown -> errors.of(thrown, operation, GraphqlErrorBuilder.newError())
                        .map(PreparsedDocumentEntry::new)
                        .switchIfEmpty(Mono.error(thrown))));
    }

    private record Engines(GraphQL original, GraphQL limited) {}
}
