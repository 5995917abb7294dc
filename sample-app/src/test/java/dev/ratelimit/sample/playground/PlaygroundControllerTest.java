package dev.ratelimit.sample.playground;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.test.web.servlet.assertj.MockMvcTester;

@WebMvcTest(PlaygroundController.class)
class PlaygroundControllerTest {

    @Autowired
    MockMvcTester mvc;

    @Test
    void theBoundaryShowsTheFixedWindowsDoubleBurst() {
        assertThat(mvc.get().uri("/playground?limit=10&burst=10&shape=WINDOW_BOUNDARY"))
                .bodyJson()
                .extractingPath("$[*].busiest")
                .isEqualTo(List.of(20, 10, 11, 13, 10));
    }

    @ParameterizedTest
    @EnumSource
    void everyShapeWorksAtTheEndsOfTheRangeAndNotBeyond(Shape shape) {
        String uri = "/playground?limit={limit}&burst={burst}&shape=" + shape;
        assertThat(mvc.get().uri(uri, 1, 30)).hasStatusOk();
        assertThat(mvc.get().uri(uri, 30, 1)).hasStatusOk();
        assertThat(mvc.get().uri(uri, 31, 1)).hasStatus(400);
        assertThat(mvc.get().uri(uri, 1, 0)).hasStatus(400);
    }
}
