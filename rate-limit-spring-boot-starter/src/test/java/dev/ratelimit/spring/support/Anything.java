package dev.ratelimit.spring.support;

import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Answers every request, with the status that it asks for. */
@RestController
public class Anything {

    @RequestMapping("/**")
    ResponseEntity<String> answer(@RequestParam(defaultValue = "200") int status) {
        return ResponseEntity.status(status).body("ok");
    }
}
