package dev.ratelimit.spring;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class ArchitectureTest {

    private static final JavaClasses STARTER = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.ratelimit.spring");

    @Test
    void rulesAndTheAdvisorNeedNoWebLibrary() {
        noClasses()
                .that()
                .resideInAnyPackage("..internal.rule", "..internal.method")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "jakarta.servlet..", "org.springframework.web..", "..internal.http", "..internal.servlet")
                .check(STARTER);
    }

    @Test
    void theConfigAndSupportPackagesStandAlone() {
        noClasses()
                .that()
                .resideInAnyPackage("..internal.config", "..internal.support")
                .should()
                .dependOnClassesThat()
                .resideOutsideOfPackages(
                        "java..",
                        "org.jspecify..",
                        "org.springframework.boot.convert",
                        "dev.ratelimit.core",
                        "..spring.internal.config",
                        "..spring.internal.support")
                .check(STARTER);
    }

    @Test
    void theHttpPackageIsTiedToNeitherWebStack() {
        noClasses()
                .that()
                .resideInAPackage("..internal.http")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("..servlet..", "..reactive..", "reactor..")
                .check(STARTER);
    }

    @Test
    void theApiDependsOnNothingInternal() {
        noClasses()
                .that()
                .resideInAPackage("dev.ratelimit.spring")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("dev.ratelimit..internal..")
                .check(STARTER);
    }

    /** The pattern starts above the root package, so that the root is a slice too. */
    @Test
    void thePackagesHaveNoCycles() {
        slices().matching("dev.ratelimit.(**)").should().beFreeOfCycles().check(STARTER);
    }
}
