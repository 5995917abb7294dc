package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.spring.AutoConfigureRateLimit;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import org.springframework.test.web.servlet.assertj.MockMvcTester;

@WebMvcTest(ApiController.class)
@AutoConfigureRateLimit
class MockedTest {

    @MockitoBean
    ApiController controller;

    @Test
    void aLimitedBeanCanBeMocked(@Autowired MockMvcTester mvc) {
        assertThat(mvc.get().uri("/api/hello")).hasStatusOk().hasHeader("X-RateLimit-Limit", "100");
    }
}
