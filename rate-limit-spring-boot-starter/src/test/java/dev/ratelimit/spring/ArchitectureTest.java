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
                .resideInAnyPackage("..rule", "..aop")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("jakarta.servlet..", "org.springframework.web..", "dev.ratelimit.spring.web..")
                .check(STARTER);
    }

    @Test
    void thePackagesHaveNoCycles() {
        slices().matching("dev.ratelimit.spring.(**)").should().beFreeOfCycles().check(STARTER);
    }
}
