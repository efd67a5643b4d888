package vmrace;

/**
 * One operation of the plan.
 *
 * @param until the point at which a concurrent collection is to be held, or "" for its end
 * @param looksAtHeap whether to report the objects that survive it, or the headers that it changes
 */
record Step(String thread, String syntax, String[] words, String until, boolean looksAtHeap) {
    static Step of(String syntax) {
        return new Step("", syntax, new String[0], "", false);
    }

    @Override
    public String toString() {
        StringBuilder text = new StringBuilder(thread).append(':');
        int operand = 0;
        for (String word : syntax.split(" ")) {
            text.append(' ').append(word.startsWith("<") ? words[operand++] : word);
        }
        return until.isEmpty() ? text.toString() : text + ", until " + until;
    }
}
