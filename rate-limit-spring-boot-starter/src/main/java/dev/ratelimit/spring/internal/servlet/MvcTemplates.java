package dev.ratelimit.spring.internal.servlet;

import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.LocaleResolver;
import org.springframework.web.servlet.View;
import org.springframework.web.servlet.ViewResolver;
import org.springframework.web.servlet.view.ContentNegotiatingViewResolver;
import org.springframework.web.servlet.view.InternalResourceView;

/** Renders a template with Spring MVC's view resolvers, also from a filter, which runs outside the dispatcher servlet. */
public record MvcTemplates(Supplier<List<ViewResolver>> resolvers, Supplier<LocaleResolver> locales)
        implements BodyWriter.Templates {

    @Override
    public void render(String name, Map<String, Object> model, HttpServletRequest request, HttpServletResponse response)
            throws Exception {
        request.setAttribute(DispatcherServlet.LOCALE_RESOLVER_ATTRIBUTE, locales.get());
        viewOf(name, locales.get().resolveLocale(request)).render(model, request, response);
    }

    private View viewOf(String name, Locale locale) throws Exception {
        for (ViewResolver resolver : resolvers.get()) {
            // The negotiating resolver only asks the others, and the content type is settled already.
            View view =
                    resolver instanceof ContentNegotiatingViewResolver ? null : resolver.resolveViewName(name, locale);
            if (view != null && !(view instanceof InternalResourceView)) {
                return view;
            }
        }
        throw new ServletException("No template engine resolves " + name
                + ". A JSP is not used, since it needs another pass through the filters.");
    }
}
