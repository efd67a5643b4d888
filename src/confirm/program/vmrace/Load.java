package vmrace;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Lets the threads run free, round after round, with many copies of each virtual thread. In a
 * round, each repeats its script until every platform thread has been through its own.
 */
final class Load extends Conductor implements Runnable {
    private static final Step END = Step.of("end"), YIELD = Step.of("yield");

    private final long milliseconds;
    private final int copies;
    private final Map<String, List<Step>> scripts = new HashMap<>();
    private final Map<String, CountDownLatch> signals = new HashMap<>();
    private final BlockingQueue<Runnable> runnable = new LinkedBlockingQueue<>();
    private final AtomicInteger virtualLeft = new AtomicInteger(), platformLeft = new AtomicInteger();
    private final Object[] longLived = new Object[4000];
    /** For each actor, how many steps it has taken in this round. */
    private int[] positions;
    private CountDownLatch begun;
    private volatile boolean hasMoved;
    private volatile Object garbage;

    Load(long milliseconds, int copies) {
        this.milliseconds = milliseconds;
        this.copies = copies;
    }

    /** Prints a line whenever the workload has got on, so that silence means a hang. */
    @Override
    void conduct() throws Exception {
        for (String name : KINDS.keySet()) scripts.put(name, new ArrayList<>());
        for (Step step : STEPS) scripts.get(step.thread()).add(step);
        new Thread(this).start();
        for (long end = System.currentTimeMillis() + milliseconds; ; hasMoved = false) {
            do Thread.sleep(500); while (!hasMoved);
            if (System.currentTimeMillis() > end) finish("done");
            Agent.say("running");
        }
    }

    @Override
    public void run() {
        try {
            while (true) round();
        } catch (Exception failure) {
            uncaughtException(Thread.currentThread(), failure);
        }
    }

    private void round() throws Exception {
        actors.clear();
        for (Step step : STEPS) {
            if (step.syntax().endsWith("<signal>")) signals.put(step.words()[0], new CountDownLatch(1));
        }
        for (String name : KINDS.keySet()) {
            int count = KINDS.get(name).equals("virtual") ? copies : 1;
            for (int i = 0; i < count; i++) actors.add(new Actor(name, actors.size()));
            if (KINDS.get(name).equals("virtual")) virtualLeft.addAndGet(count);
            if (KINDS.get(name).equals("platform")) platformLeft.incrementAndGet();
        }
        positions = new int[actors.size()];
        begun = new CountDownLatch(virtualLeft.get());
        start("virtual");
        List<Thread> threads = start("carrier");
        // A carrier may be waiting for a platform thread, so this cannot wait for good.
        begun.await(5, TimeUnit.SECONDS);
        threads.addAll(start("platform"));
        for (Thread thread : threads) thread.join();
    }

    private List<Thread> start(String kind) throws Exception {
        List<Thread> threads = new ArrayList<>();
        for (Actor actor : actors) {
            if (KINDS.get(actor.name).equals(kind)) threads.add(actor.start());
            hasMoved = true;
        }
        return threads;
    }

    @Override
    Step next(Actor me) throws Throwable {
        while (true) {
            hasMoved = true;
            Step step = advance(me);
            switch (step.syntax()) {
                case "serve" -> serve();
                case "signal <signal>" -> signals.get(step.words()[0]).countDown();
                case "await <signal>" -> signals.get(step.words()[0]).await();
                case "gc scavenge", "gc global", "gc concurrent" -> allocateUntilCollected();
                default -> {
                    boolean isLast = step == END || step.syntax().equals("park");
                    if (isLast && me.isVirtual) virtualLeft.decrementAndGet();
                    return step;
                }
            }
        }
    }

    private Step advance(Actor me) {
        List<Step> script = scripts.get(me.name);
        int position = positions[me.number]++, within = position % (script.size() + 1);
        if (position == 0 && me.isVirtual) begun.countDown();
        if (within < script.size()) return script.get(within);
        boolean isPlatform = KINDS.get(me.name).equals("platform");
        if (isPlatform && position == script.size()) platformLeft.decrementAndGet();
        return platformLeft.get() > 0 && (isPlatform || me.isVirtual) ? YIELD : END;
    }

    private void serve() throws InterruptedException {
        while (virtualLeft.get() > 0) {
            Runnable task = runnable.poll(10, TimeUnit.MILLISECONDS);
            if (task != null) task.run();
        }
    }

    /** A collection that is asked for stops the world, and one that allocation causes need not. */
    private void allocateUntilCollected() {
        WeakReference<Object> canary = new WeakReference<>(new Object());
        for (int i = 0; i < 1_000_000 && !canary.refersTo(null); i++) {
            garbage = new byte[2000];
            if (i % 5 == 0) longLived[i / 5 % longLived.length] = garbage;
            hasMoved = true;
        }
    }

    @Override
    void schedule(Actor actor, Runnable task) {
        runnable.add(task);
    }

    @Override
    void saw(String fact) {}
}
