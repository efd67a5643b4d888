package vmrace;

import java.io.BufferedReader;
import java.io.FileReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads a plan, and has its threads take its steps in that order, one at a time. */
public class Conductor implements Thread.UncaughtExceptionHandler {
    static final List<Step> STEPS = new ArrayList<>();
    /** The kind of each thread. */
    static final Map<String, String> KINDS = new LinkedHashMap<>();
    static Conductor current = new Conductor();

    final List<Actor> actors = new ArrayList<>();
    private final Map<String, Actor> byName = new LinkedHashMap<>();
    private int taken;

    public static void main(String[] arguments) throws Throwable {
        Thread.setDefaultUncaughtExceptionHandler(current);
        Agent.say("started");
        BufferedReader plan = new BufferedReader(new FileReader(arguments[0], StandardCharsets.UTF_8));
        for (String line; (line = plan.readLine()) != null; ) {
            String[] it = line.split("\t", -1);
            switch (it[0]) {
                case "thread" -> KINDS.put(it[1], it[2]);
                case "class" -> Code.addClass(it[1], it[2]);
                case "method" -> Code.addMethod(it[1], it[2], it[3]);
                case "object" -> Heap.add(it[1]);
                case "load" -> current = new Load(Long.parseLong(it[1]), Integer.parseInt(it[2]));
                case "step" -> STEPS.add(new Step(
                    it[1], it[2], Arrays.copyOfRange(it, 5, it.length), it[3], !it[4].isEmpty()));
                default -> throw new IllegalArgumentException(line);
            }
        }
        current.conduct();
    }

    void conduct() throws Exception {
        for (String name : KINDS.keySet()) {
            Actor actor = new Actor(name, actors.size());
            actors.add(actor);
            byName.put(name, actor);
        }
        for (Actor actor : actors) {
            if (!actor.isVirtual) actor.start();
        }
        passBaton();
    }

    /** A step is over when a thread comes back for more. After a mount, that is the mounted one. */
    Step next(Actor me) throws Throwable {
        if (me.step != null || me.isVirtual) passBaton();
        Agent.awaitBaton(me.number);
        return STEPS.get(taken - 1);
    }

    private void passBaton() {
        if (taken == STEPS.size()) finish("done");
        Step step = STEPS.get(taken++);
        Agent.say("step " + taken + ", " + step);
        Agent.passBaton(byName.get(step.thread()).number);
    }

    void mount(String name) throws Exception {
        Actor actor = byName.get(name);
        if (actor.step == null) actor.start();
        Runnable task = actor.task;
        actor.task = null;
        task.run();
    }

    /** A virtual thread can run. */
    void schedule(Actor actor, Runnable task) {
        actor.task = task;
    }

    void saw(String fact) {
        Agent.say("  saw: " + fact);
    }

    static void finish(String line) {
        Agent.say(line);
        Runtime.getRuntime().halt(0);
    }

    @Override
    public void uncaughtException(Thread thread, Throwable failure) {
        failure.printStackTrace();
        finish("failed: " + failure);
    }
}
