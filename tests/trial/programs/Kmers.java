import java.util.HashMap;
import java.util.Random;

/** Counts the words of ten bases in random reads, backwards. The table takes about 85 MiB. */
public class Kmers {
    public static void main(String[] arguments) {
        var dice = new Random(1);
        var counts = new HashMap<String, Integer>();
        for (int number = 0; number < 25000; number++) {
            var read = new StringBuilder();
            for (int base = 0; base < 100; base++)
                read.append("ACGT".charAt(dice.nextInt(4)));
            for (int start = 0; start + 10 <= read.length(); start++) {
                var word = new StringBuilder(read.substring(start, start + 10));
                counts.merge(word.reverse().toString().toLowerCase(), 1, Integer::sum);
            }
        }
        System.out.println(counts.size());
    }
}
