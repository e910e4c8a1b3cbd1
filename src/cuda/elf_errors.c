// libelf.a is built for executables: the object file that keeps the last error uses a TLS model
// that a shared library cannot have. Defining this function keeps that file from being linked.
// warpcheck only asks whether a libelf call failed, and never why.
void __libelf_seterrno(int error);

void __libelf_seterrno(int error)
{
    (void)error;
}
