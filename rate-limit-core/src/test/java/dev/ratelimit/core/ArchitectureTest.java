package dev.ratelimit.core;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.time.Clock;
import org.junit.jupiter.api.Test;

class ArchitectureTest {

    private static final JavaClasses CORE = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.ratelimit.core");

    @Test
    void theCoreNeedsOnlyTheJdkAndCaffeine() {
        classes()
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage(
                        "dev.ratelimit.core..", "java..", "org.jspecify..", "com.github.benmanes.caffeine..")
                .check(CORE);
    }

    @Test
    void theArithmeticHasNoClockLockOrIo() {
        noClasses()
                .that()
                .resideInAnyPackage("..algorithm", "..interpreter")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("java.io..", "java.sql", "java.util.concurrent.*")
                .orShould()
                .dependOnClassesThat()
                .belongToAnyOf(TimeSource.class, Clock.class, Thread.class)
                .check(CORE);
    }

    @Test
    void everyClassIsInALayerAndTheLayersPointOneWay() {
        layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .ensureAllClassesAreContainedInArchitecture()
                .layer("api")
                .definedBy("dev.ratelimit.core")
                .layer("access")
                .definedBy("dev.ratelimit.core.internal")
                .layer("control")
                .definedBy("..internal.control")
                .layer("claim")
                .definedBy("..internal.claim")
                .layer("ban")
                .definedBy("..internal.ban")
                .layer("threshold")
                .definedBy("..internal.threshold")
                .layer("quota")
                .definedBy("..internal.quota")
                .layer("redis")
                .definedBy("..internal.redis")
                .layer("jdbc")
                .definedBy("..internal.jdbc")
                .layer("interpreter")
                .definedBy("..internal.interpreter")
                .layer("distributed")
                .definedBy("..internal.distributed")
                .layer("lease")
                .definedBy("..distributed.lease")
                .layer("cache")
                .definedBy("..distributed.cache")
                .layer("health")
                .definedBy("..distributed.health")
                .layer("backend")
                .definedBy("..internal.backend")
                .layer("store")
                .definedBy("..internal.store")
                .layer("usage")
                .definedBy("..internal.usage")
                .layer("directive")
                .definedBy("..internal.directive")
                .layer("algorithm")
                .definedBy("..internal.algorithm")
                .layer("shedding")
                .definedBy("..internal.shedding")
                .layer("support")
                .definedBy("..internal.support")
                .whereLayer("control")
                .mayOnlyBeAccessedByLayers("api")
                .whereLayer("claim")
                .mayOnlyBeAccessedByLayers("api")
                .whereLayer("ban")
                .mayOnlyBeAccessedByLayers("api", "control", "claim")
                .whereLayer("threshold")
                .mayOnlyBeAccessedByLayers("api", "control", "claim")
                .whereLayer("quota")
                .mayOnlyBeAccessedByLayers("api", "control", "claim")
                .whereLayer("access")
                .mayOnlyBeAccessedByLayers("api", "control", "claim", "ban", "threshold", "quota")
                .whereLayer("redis")
                .mayNotBeAccessedByAnyLayer()
                .whereLayer("jdbc")
                .mayNotBeAccessedByAnyLayer()
                .whereLayer("interpreter")
                .mayOnlyBeAccessedByLayers("jdbc")
                .whereLayer("distributed")
                .mayNotBeAccessedByAnyLayer()
                .whereLayer("lease")
                .mayOnlyBeAccessedByLayers("distributed")
                .whereLayer("cache")
                .mayOnlyBeAccessedByLayers("distributed", "lease")
                .whereLayer("health")
                .mayOnlyBeAccessedByLayers("distributed", "lease", "cache")
                .whereLayer("backend")
                .mayOnlyAccessLayers("api", "store", "directive", "usage", "algorithm", "support")
                .whereLayer("usage")
                .mayOnlyAccessLayers("api", "algorithm", "support")
                .whereLayer("algorithm")
                .mayOnlyAccessLayers("api", "support")
                .whereLayer("directive")
                .mayOnlyAccessLayers("api", "support")
                .whereLayer("shedding")
                .mayNotAccessAnyLayer()
                .whereLayer("support")
                .mayNotAccessAnyLayer()
                .check(CORE);
    }

    /** The API calls the machinery. In return, that uses only its value types. */
    @Test
    void theInternalsNeverCallBackIntoTheLimiters() {
        noClasses()
                .that()
                .resideInAPackage("..internal..")
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(RateLimiters.class, RateLimiter.class, Claim.class)
                .check(CORE);
    }

    @Test
    void storesKnowNothingOfDecisions() {
        noClasses()
                .that()
                .resideOutsideOfPackages("dev.ratelimit.core", "..internal", "..claim", "..ban")
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(Decision.class)
                .check(CORE);
    }

    @Test
    void theApiPackageHoldsOnlyTheApi() {
        classes()
                .that()
                .resideInAPackage("dev.ratelimit.core")
                .and()
                .areTopLevelClasses()
                .and()
                .haveNameNotMatching(".*(PolicyValidator|PackageAccess|package-info)")
                .should()
                .bePublic()
                .check(CORE);
    }

    @Test
    void theInternalPackagesHaveNoCycles() {
        slices().matching("dev.ratelimit.core.internal.(**)")
                .should()
                .beFreeOfCycles()
                .check(CORE);
    }
}
