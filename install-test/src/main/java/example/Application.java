package example;

import dev.ratelimit.spring.RateLimited;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.context.ApplicationListener;
import org.springframework.web.bind.annotation.CrossOrigin;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** The least that an application needs, with a catch-all handler that must not swallow the 429. */
@SpringBootApplication
@RestController
@CrossOrigin
public class Application {

    public static void main(String[] args) {
        SpringApplication application = new SpringApplication(Application.class);
        application.addListeners(new PortFile());
        application.run(args);
    }

    @GetMapping("/hello")
    @RateLimited(limit = 2, period = "1d", key = "#name")
    public String hello(@RequestParam String name) {
        return "Hello";
    }

    @GetMapping("/filtered")
    public String filtered() {
        return "Hello";
    }

    @ExceptionHandler(Exception.class)
    public String anything() {
        return "Swallowed";
    }

    private static final class PortFile implements ApplicationListener<ApplicationReadyEvent> {

        @Override
        public void onApplicationEvent(ApplicationReadyEvent event) {
            String port = event.getApplicationContext().getEnvironment().getRequiredProperty("local.server.port");
            try {
                Files.writeString(Path.of(System.getenv("PORTFILE")), port);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
