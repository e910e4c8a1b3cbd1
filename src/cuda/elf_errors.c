// libelf's archive is built for programs: the member that remembers the last error has a kind of
// thread-local variable that no shared library can hold. With this in its place that member is not
// linked. The library only asks whether a call failed, and never why.
void __libelf_seterrno(int error);

void __libelf_seterrno(int error)
{
    (void)error;
}
