package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.spring.internal.caller.ContextCaller;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoOperator;
import reactor.core.publisher.Operators;
import reactor.util.context.Context;

/**
 * Puts a request's view in its context, and completes the request just before the server learns of its end. That would take four
 * of Reactor's own operators.
 */
final class ObservedHandling extends MonoOperator<Void, Void> {

    private final ExchangeView view;

    ObservedHandling(Mono<Void> handling, ExchangeView view) {
        super(handling);
        this.view = view;
    }

    @Override
    public void subscribe(CoreSubscriber<? super Void> server) {
        source.subscribe(new Observer(server, view));
    }

    private static final class Observer implements CoreSubscriber<Void>, Subscription {
        private final CoreSubscriber<? super Void> server;
        private final ExchangeView view;
        private final Context context;
        private Subscription handling = Operators.emptySubscription();

        Observer(CoreSubscriber<? super Void> server, ExchangeView view) {
            this.server = server;
            this.view = view;
            context = server.currentContext().put(ContextCaller.class, view);
        }

        @Override
        public Context currentContext() {
            return context;
        }

        @Override
        public void onSubscribe(Subscription subscription) {
            handling = subscription;
            server.onSubscribe(this);
        }

        @Override
        public void request(long count) {
            handling.request(count);
        }

        @Override
        public void onNext(Void nothing) {}

        @Override
        public void onComplete() {
            try {
                view.complete();
            } finally {
                server.onComplete();
            }
        }

        @Override
        public void onError(Throwable thrown) {
            view.state().completion().failed(thrown);
            try {
                view.complete();
            } finally {
                server.onError(thrown);
            }
        }

        @Override
        public void cancel() {
            view.state().completion().disconnected();
            try {
                view.complete();
            } finally {
                handling.cancel();
            }
        }
    }
}
