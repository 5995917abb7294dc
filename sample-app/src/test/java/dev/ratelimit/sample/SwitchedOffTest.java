package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.RepeatedTest;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.webmvc.test.autoconfigure.AutoConfigureMockMvc;
import org.springframework.test.web.servlet.assertj.MockMvcTester;

@SpringBootTest(properties = "rate-limit.enabled=false")
@AutoConfigureMockMvc
class SwitchedOffTest {

    @RepeatedTest(6)
    void nothingIsLimited(@Autowired MockMvcTester mvc) {
        assertThat(mvc.get().uri("/api/hello")).hasStatusOk().doesNotContainHeader("RateLimit");
    }
}
