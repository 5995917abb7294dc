package dev.ratelimit.spring.support;

import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.stream.Stream;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.security.authentication.UserDetailsRepositoryReactiveAuthenticationManager;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.method.configuration.EnableMethodSecurity;
import org.springframework.security.config.annotation.method.configuration.EnableReactiveMethodSecurity;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.oauth2.jwt.Jwt;
import org.springframework.security.oauth2.jwt.JwtDecoder;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.server.SecurityWebFilterChain;
import reactor.core.publisher.Mono;

/** Form login, HTTP Basic and JWTs. Every user's password is "secret"; a token is "name.plan.tenant", unsigned. */
@Configuration(proxyBeanMethods = false)
public class Secured {

    public static String[] basic(String user, String password, String... moreHeaders) {
        String credentials =
                Base64.getEncoder().encodeToString((user + ":" + password).getBytes(StandardCharsets.UTF_8));
        return Stream.concat(Stream.of("Authorization", "Basic " + credentials), Stream.of(moreHeaders))
                .toArray(String[]::new);
    }

    public static int logIn(App app, String user, String password, String address) {
        return app.send(
                        "POST",
                        "/login",
                        "username=" + user + "&password=" + password,
                        "Content-Type",
                        "application/x-www-form-urlencoded",
                        "X-Forwarded-For",
                        address)
                .status();
    }

    @Configuration
    @OnServlet
    @EnableMethodSecurity
    static class Servlet {

        @Bean
        SecurityFilterChain chain(HttpSecurity http) {
            return http.authorizeHttpRequests(requests -> requests.requestMatchers("/public/**", "/error")
                            .permitAll()
                            .anyRequest()
                            .authenticated())
                    .csrf(csrf -> csrf.disable())
                    .httpBasic(Customizer.withDefaults())
                    .formLogin(Customizer.withDefaults())
                    .oauth2ResourceServer(server -> server.jwt(Customizer.withDefaults()))
                    .build();
        }
    }

    @Configuration
    @OnWebFlux
    @EnableReactiveMethodSecurity
    static class WebFlux {

        @Bean
        SecurityWebFilterChain chain(ServerHttpSecurity http, UserDetailsService users, JwtDecoder tokens) {
            return http.authorizeExchange(requests -> requests.pathMatchers("/public/**")
                            .permitAll()
                            .anyExchange()
                            .authenticated())
                    .csrf(csrf -> csrf.disable())
                    .authenticationManager(new UserDetailsRepositoryReactiveAuthenticationManager(
                            name -> Mono.just(users.loadUserByUsername(name))))
                    .httpBasic(Customizer.withDefaults())
                    .formLogin(Customizer.withDefaults())
                    .oauth2ResourceServer(
                            server -> server.jwt(jwt -> jwt.jwtDecoder(token -> Mono.just(tokens.decode(token)))))
                    .build();
        }
    }

    /** Not a store, which would upgrade the passwords to a slow hash. */
    @Bean
    UserDetailsService users() {
        return name -> User.withUsername(name)
                .password("{noop}secret")
                .roles(name.equals("admin") ? "ADMIN" : "USER")
                .build();
    }

    @Bean
    JwtDecoder tokens() {
        return token -> {
            String[] parts = token.split("\\.", -1);
            return Jwt.withTokenValue(token)
                    .header("alg", "none")
                    .subject(parts[0])
                    .issuer("https://" + parts[2] + ".example")
                    .claim("plan", parts[1])
                    .claim("tenant", parts[2])
                    .build();
        };
    }
}
