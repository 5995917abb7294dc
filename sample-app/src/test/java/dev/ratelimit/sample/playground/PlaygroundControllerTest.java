package dev.ratelimit.sample.playground;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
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

    @Test
    void theFloodIsTheSameEachTime() throws IOException {
        String first =
                mvc.get().uri("/playground/shedding").exchange().getResponse().getContentAsString();
        assertThat(mvc.get().uri("/playground/shedding")).hasStatusOk().hasBodyTextEqualTo(first);
    }

    @Test
    void sheddingKeepsTheServerBusyAndStopsWithTheFlood() {
        Flood flood = Flood.of(true);
        int answered = Stream.of(flood.polite(), flood.flooder())
                .flatMap(seconds -> seconds.subList(10, 30).stream())
                .mapToInt(second -> second.answered)
                .sum();
        assertThat(answered).as("of the 2,000 that the server can do").isBetween(1700, 2100);
        assertThat(flood.polite().subList(0, 10)).allMatch(second -> second.shed + second.late == 0);
        assertThat(flood.polite().subList(32, 40)).allMatch(second -> second.shed + second.late == 0);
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
