import java.util.concurrent.*;

/**
 * Races of JVMTI's suspension, each tried until it shows or the time is up. It needs suspension.c,
 * and one carrier. Arguments: two | self | carrier | stack-all | stack-one, seconds.
 */
public class Suspension {
    /** A null thread stands for all virtual threads. Both answer a JVMTI error, or 0. */
    static native int suspend(Thread t);
    static native int resume(Thread t);
    static native boolean isSuspended(Thread t);
    static native boolean hasCarrierFrame(Thread t);

    static volatile long rounds;

    /** Answers what went wrong, or null. */
    static Callable<String> twoSuspenders() throws Exception {
        Thread target = Thread.ofVirtual().start(() -> { while (true) rounds++; });
        while (rounds == 0) Thread.sleep(1);
        ExecutorService other = Executors.newSingleThreadExecutor();
        return () -> {
            Future<Integer> second = other.submit(() -> suspend(target));
            int first = suspend(target);
            if ((first == 0) == (second.get() == 0))
                return "the calls answer " + first + " and " + second.get();
            resume(target);
            return null;
        };
    }

    static Callable<String> selfSuspension() {
        Thread target = Thread.ofPlatform().start(() -> {
            while (true) suspend(Thread.currentThread());
        });
        return () -> {
            int error = isSuspended(target) ? resume(target) : 0;
            return error == 0 ? null : "the resume of a suspended thread answers " + error;
        };
    }

    static Thread yielder() throws Exception {
        Thread thread = Thread.ofVirtual().start(() -> { while (true) { rounds++; Thread.yield(); } });
        while (rounds == 0) Thread.sleep(1);
        return thread;
    }

    static Callable<String> mountingCarrier() throws Exception {
        yielder();
        Thread carrier = Thread.getAllStackTraces().keySet().stream()
            .filter(it -> it.getName().startsWith("ForkJoinPool")).findAny().get();
        return () -> {
            if (suspend(carrier) != 0 || resume(carrier) != 0) return null;
            long seen = rounds, end = System.nanoTime() + 3_000_000_000L;
            while (rounds == seen && System.nanoTime() < end) Thread.yield();
            return rounds != seen ? null : "both calls succeed, and the carrier stays halted";
        };
    }

    static Callable<String> wrongStack(boolean all) throws Exception {
        Thread target = yielder(), suspended = all ? null : target;
        return () -> {
            suspend(suspended);
            boolean isWrong = hasCarrierFrame(target);
            resume(suspended);
            Thread.sleep(1);
            return isWrong ? "the virtual thread's stack has its carrier's frames" : null;
        };
    }

    public static void main(String[] a) throws Exception {
        Callable<String> attempt = switch (a[0]) {
            case "two" -> twoSuspenders();
            case "self" -> selfSuspension();
            case "carrier" -> mountingCarrier();
            default -> wrongStack(a[0].equals("stack-all"));
        };
        long attempts = 0, end = System.nanoTime() + Long.parseLong(a[1]) * 1_000_000_000L;
        String fault = null;
        for (; fault == null && System.nanoTime() < end; attempts++) fault = attempt.call();
        System.out.println((fault == null ? "nothing" : fault) + ", in " + attempts + " attempts");
        Runtime.getRuntime().halt(fault == null ? 0 : 1);
    }
}
