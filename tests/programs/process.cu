// Does to its own process what each of its arguments says, in order.
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <string>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

__global__ void fill(int *out)
{
    out[threadIdx.x] = 1;
}

__global__ void collide(int *out)
{
    out[0] = threadIdx.x;
}

__global__ void count(int *out, int stray)
{
    out[threadIdx.x + stray] = 1;
    unsigned x = threadIdx.x;
    for (unsigned long long i = 0; i < 1ull << 60; i++)
        x = x * 3 + i;
    out[threadIdx.x] = x;
}

int *cells()
{
    int *made = nullptr;
    cudaMalloc(&made, 8 * sizeof(int));
    return made;
}

void launch()
{
    fill<<<1, 8>>>(cells());
}
void overrun()
{
    fill<<<1, 9>>>(cells());
}

__global__ void signal_and_count(volatile int *begun)
{
    *begun = 1;
    unsigned x = 0;
    for (unsigned long long i = 0; i < 1ull << 60; i++)
        x = x * 3 + i;
    *begun = x;
}

void die_in_launch()
{
    static volatile int begun;
    cudaHostRegister((void *)&begun, sizeof begun, 0);
    std::thread([] {
        while (!begun)
            usleep(100);
        raise(SIGKILL);
    }).detach();
    signal_and_count<<<1, 1>>>(&begun);
}

int wait_for(pid_t child)
{
    int status = 0;
    waitpid(child, &status, 0);
    return status;
}

// Forks again and again, while other threads are inside CUDA's calls.
void fork_from_threads(void (*in_threads)(), void (*in_child)())
{
    std::atomic<bool> done{false};
    std::vector<std::thread> threads;
    for (int i = 0; i < 2; i++)
        threads.emplace_back([&] {
            while (!done)
                in_threads();
        });
    auto forks = [&] {
        for (int i = 0; i < 20; i++) {
            pid_t child = fork();
            if (!child) {
                in_child();
                _exit(0);
            }
            if (wait_for(child))
                abort();
        }
    };
    std::thread other(forks);
    forks();
    other.join();
    done = true;
    for (auto &thread : threads)
        thread.join();
}

// Each runs `words` with an empty environment.
void start_bare(const std::string &how, char **words)
{
    char *none[] = {nullptr};
    std::string line = std::string("'") + words[0] + "' " + words[1];
    pid_t child = 0;
    clearenv();
    if (how == "execve")
        execve(words[0], words, none);
    if (how == "execv")
        execv(words[0], words);
    if (how == "execvp")
        execvp(words[0], words);
    if (how == "execvpe")
        execvpe(words[0], words, none);
    if (how == "execl")
        execl(words[0], words[0], words[1], nullptr);
    if (how == "execlp")
        execlp(words[0], words[0], words[1], nullptr);
    if (how == "execle")
        execle(words[0], words[0], words[1], nullptr, none);
    if (how == "fexecve")
        fexecve(open(words[0], O_RDONLY), words, none);
    if (how == "execveat")
        execveat(AT_FDCWD, words[0], words, none, 0);
    if (how == "posix_spawn")
        posix_spawn(&child, words[0], nullptr, nullptr, words, none);
    if (how == "posix_spawnp")
        posix_spawnp(&child, words[0], nullptr, nullptr, words, nullptr);
    if (how == "system")
        exit(system(line.c_str()));
    if (how == "popen")
        exit(pclose(popen(line.c_str(), "r")));
    exit(child ? wait_for(child) : 9);
}

int main(int, char **argv)
{
    for (char **word = argv + 1; *word; word++) {
        std::string act = *word;
        if (act == "launch")
            launch();
        else if (act == "overrun")
            overrun();
        else if (act == "race")
            collide<<<1, 8>>>(cells());
        else if (act == "count")
            count<<<1, 4>>>(cells(), 0);
        else if (act == "overrun-and-count")
            count<<<1, 4>>>(cells(), 5);
        else if (act == "fork") { // the child does what comes before "join"
            if (pid_t child = fork()) {
                wait_for(child);
                while (*word != std::string("join"))
                    word++;
            }
        } else if (act == "join")
            exit(0);
        else if (act == "daemon") {
            if (daemon(0, 0))
                abort();
        } else if (act == "leave") {
            if (fork())
                exit(0);
        } else if (act == "fork-before-cuda") {
            fork_from_threads(
                [] {
                    int version;
                    cudaDriverGetVersion(&version);
                },
                overrun);
        } else if (act == "fork-during-cuda")
            fork_from_threads([] { cudaFree(cells()); }, [] { cudaFree(nullptr); });
        else if (act == "bare")
            start_bare(word[1], word + 2);
        else if (act == "close")
            close_range(0, ~0U, 0);
        else if (act == "exhaust") {
            rlimit few = {32, 32};
            setrlimit(RLIMIT_NOFILE, &few);
            while (open("/dev/null", O_RDONLY) >= 0) {
            }
        } else if (act == "chdir") {
            if (chdir("/"))
                abort();
        } else if (act == "load") {
            void *library = dlopen(*++word, RTLD_NOW);
            if (chdir("/"))
                abort();
            ((void (*)())dlsym(library, "run"))();
        } else if (act == "die-in-launch")
            die_in_launch();
        else if (act == "sleep")
            sleep(atoi(*++word));
        else if (act == "pause")
            pause();
        else if (act == "pid")
            printf("%d\n", getpid());
        else
            puts(*word);
        fflush(stdout);
    }
}
