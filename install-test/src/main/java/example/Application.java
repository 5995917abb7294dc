package example;

import dev.ratelimit.spring.RateLimited;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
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
        SpringApplication.run(Application.class, args);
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
}
